#include "gui/views/cache/cache_controls.h"

#include <QCheckBox>
#include <QFileInfo>
#include <QLineEdit>
#include <QMenu>
#include <algorithm>

#include "assay/cache/policies.h"
#include "experiments/studies/cache/cache_choice.h"
#include "experiments/studies/runnable_model.h"
#include "gui/figures/cache_charts.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/option_form.h"
#include "gui/views/study_view.h"

namespace assay::gui {
namespace {

TraceFile readTraceFile(const QString& path, const Words& axes = {}) {
  const Trace trace = read_trace(toPath(path), axes);
  return {path, trace.columns, trace.requests(), axes};
}

ModelFile readModelFile(const QString& path) {
  Provenance unused;
  const Graph graph = load_runnable_model(toPath(path), unused);
  return {path, located_at(path.toStdString(), [&] { return open_dimensions(graph); })};
}

/// A result records a list as one word, with commas.
Words listedWords(const Words& words) {
  Words parts;
  for (const QString& part : toTexts(words).join(',').split(',', Qt::SkipEmptyParts))
    parts.push_back(part.toStdString());
  return parts;
}

constexpr int64_t kKib = 1 << 10;
constexpr int64_t kMib = 1 << 20;
// The study's own ladder is in entries. One in bytes doubles this often to each side of the choice.
constexpr int kByteRungsEachSide = 3;
constexpr int kLongestSymbolLabel = 8;  // Exporters' own names are long and say nothing.

// The axis tells an input's dimensions apart, so it is the name that gets cut.
QString dimensionLabel(const QString& symbol, const QString& place) {
  if (symbol.size() <= kLongestSymbolLabel) return symbol;
  if (place.size() <= kLongestSymbolLabel) return place;
  return place.left(kLongestSymbolLabel - 2) + "…:" + place.section(':', -1);
}

constexpr int kOpeningCapacity = 32;
constexpr int kMostEntries = 1'000'000;
constexpr int kMostBuckets = 4096;

}  // namespace

ModelFile ModelFile::readOffered(const QString& path) try {
  return readModelFile(path);
} catch (const InputError& error) {
  return {.path = path, .problem = toText(error.what()).remove(path + ": ")};
}

// The settings may have come from another machine, and name anything.
CacheInputs CacheInputs::read(const Arguments& settings) {
  CacheInputs inputs;
  inputs.settings = settings;
  const QString model = firstWord(settings, "model");
  if (QFileInfo(model).isFile()) inputs.model = ModelFile::readOffered(model);
  const QString trace = firstWord(settings, "trace");
  if (!QFileInfo(trace).isFile()) return inputs;
  try {
    inputs.trace = readTraceFile(trace, listedWords((*inputs.settings)["axes"]));
  } catch (const InputError&) {
    inputs.trace.reset();  // The result can still be shown.
  }
  return inputs;
}

CacheInputs CacheInputs::read(const QString& trace, const QString& model, const QString& result) {
  CacheInputs inputs;
  if (!result.isEmpty()) {
    const auto saved = std::make_shared<const CacheResult>(load_as<CacheResult>(toPath(result)));
    Arguments settings = resumed_arguments("cache", saved->provenance);
    const int64_t capacity = openingCapacity(*saved);
    settings["capacity"] = {saved->is_in_bytes ? format_exact_bytes(capacity)
                                               : std::to_string(capacity)};
    settings["column"] = {saved->trace.histogram.column};
    inputs = read(settings);
    inputs.result = saved;
  }
  if (!trace.isEmpty()) inputs.trace = readTraceFile(trace);
  if (!model.isEmpty()) inputs.model = readModelFile(model);
  return inputs;
}

/// The choice between a trace file and the generators, with the generators' options.
class TraceControls : public QWidget {
  Q_OBJECT

 public:
  // The list holds the file if there is one, then the generators, then the command to open a file.
  TraceControls() {
    for (const TraceGenerator& generator : trace_generators()) {
      source_->addItem("Generate " + toText(generator.name), toText(generator.name));
      source_->setItemData(source_->count() - 1, toText(generator.summary), Qt::ToolTipRole);
    }
    source_->addItem("Open a file…");
    source_->setPlaceholderText("Choose…");

    QFormLayout& form = *newSettingsForm(this);
    addSetting(form, "Trace", source_, "A CSV file of request shapes, or a generator");
    form.addRow(reading_);
    form.addRow(generation_);
    connect(reading_, &OptionForm::changed, this, &TraceControls::changed);
    choose(0);
    connect(source_, &QComboBox::activated, this, &TraceControls::onActivated);
  }

  /// Offers the file, and chooses it.
  void setFile(const TraceFile& file) {
    if (file_) source_->removeItem(0);
    file_ = file;
    reading_->setArguments({{"axes", file.axes}});
    source_->insertItem(0, QFileInfo(file.path).fileName());
    source_->setItemData(0, literalToolTip(file.path), Qt::ToolTipRole);
    choose(0);
  }

  /// Chooses the generator that `saved` names, or nothing if it names none.
  void restore(const Arguments& saved) {
    const QString name = firstWord(saved, "generate");
    choose(name.isEmpty() ? -1 : source_->findData(name));
    if (chosen_ >= 0) generation_->setArguments(saved);
  }

  Arguments arguments() const {
    const bool generates = !generator().isEmpty();
    Arguments arguments = (generates ? generation_ : reading_)->arguments();
    if (generates) arguments["generate"] = {generator().toStdString()};
    if (!generates && chosen_ >= 0) arguments["trace"] = {toPath(file_->path).string()};
    return arguments;
  }

  /// Of the chosen trace. Empty if there is none.
  std::vector<std::string> columns() const {
    if (chosen_ < 0) return {};
    const Arguments reading = reading_->arguments();
    if (generator().isEmpty()) return reading.empty() ? file_->columns : reading.at("axes");
    return find_trace_generator(generator().toStdString())
        .generate({.requests = 1, .shapes = 1})
        .columns;
  }

  size_t requests(const CacheOptions& options) const {
    return generator().isEmpty() && file_ ? file_->requests : options.generation.requests;
  }

 signals:
  /// The user wants it read. Nothing changes until setFile().
  void fileChosen(const QString& /*path*/);
  void changed();

 private:
  void onActivated(int index) {
    if (index + 1 < source_->count()) return choose(index);
    source_->setCurrentIndex(chosen_);
    askForFiles(this, "Open Trace", "Traces (*.csv *.tsv);;All files (*)",
                [this](const QStringList& paths) { fileChosen(paths.front()); });
  }

  void choose(int index) {
    chosen_ = index;
    source_->setCurrentIndex(index);
    generation_->setVisible(!generator().isEmpty());
    reading_->setVisible(index == 0 && file_ &&
                         (file_->columns.size() > 1 || !file_->axes.empty()));
    changed();
  }

  QString generator() const { return source_->itemData(chosen_).toString(); }

  std::optional<TraceFile> file_;
  int chosen_ = -1;
  QComboBox* source_ = newNarrowChoice();
  OptionForm* reading_ = OptionForm::of<CacheOptions>({{"axes"}});
  OptionForm* generation_ =
      OptionForm::of<CacheOptions>({{"requests"}, {"shapes"}, {"skew"}, {"period"}, {"seed"}});
};

/// The model whose skeletons are built, if any, and what fills each of its open dimensions.
class ModelControls : public QWidget {
  Q_OBJECT

 public:
  ModelControls() {
    auto* menu = new QMenu(this);
    menu->addAction("File…", this, [this] {
      askForFiles(this, "Open Model", "ONNX models (*.onnx);;All files (*)",
                  [this](const QStringList& paths) { fileChosen(paths.front()); });
    });
    menu->addAction("None", this, [this] { setModel({}); });
    file_->setMenu(menu);
    file_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    memory_->setSpecialValueText("No limit");
    memory_->setSuffix(" MiB");
    memory_->setSingleStep(16);
    addSetting(*detailForm_, "Memory", memory_,
               "The most that a cache's skeletons may take, besides its limit in entries");
    detailForm_->addRow(seconds_);

    QFormLayout& form = *newSettingsForm(this);
    addSetting(form, "Model", file_, {});
    form.addRow(problem_);
    form.addRow(details_);
    setModel({});
  }

  /// These two guess the dimensions afresh.
  void setModel(const ModelFile& model) {
    model_ = model;
    file_->setPath(model.path);
    details_->setVisible(!model.dimensions.empty());
    offerDimensions();
  }

  void setColumns(const std::vector<std::string>& columns) {
    if (std::exchange(columns_, columns) != columns) offerDimensions();
  }

  /// Whether the trace can be run through it. If not, the trace is replayed alone: the model may
  /// have been opened for another study.
  bool isUsable() const {
    const auto isColumn = [this](const QComboBox* source) {
      return std::ranges::count(columns_, source->currentText().toStdString()) > 0;
    };
    return std::ranges::any_of(sources_, isColumn) &&
           std::ranges::count(sources_, QString(), &QComboBox::currentText) == 0;
  }

  /// A capacity in bytes takes its place.
  void offerMemoryLimit(bool offered) { detailForm_->setRowVisible(memory_, offered); }

  void restore(Arguments saved) {
    const int64_t bytes = firstWord(saved, "max-bytes").toLongLong();
    memory_->setValue(static_cast<int>(
        std::clamp<int64_t>(bytes / kMib + (bytes % kMib > 0 ? 1 : 0), 0, memory_->maximum())));
    seconds_->setArguments(saved);
    for (const std::string& text : listedWords(saved["dim"])) {
      const QString rule = toText(text);
      const std::string target = rule.section('=', 1).toStdString();
      for (size_t i = 0; i < sources_.size(); ++i) {
        const OpenDimension& dimension = model_.dimensions[i];
        if (target == dimension.place || target == dimension.symbol) {
          sources_[i]->setCurrentText(rule.section('=', 0, 0));
        }
      }
    }
  }

  /// The dimensions are left out unless the user has changed a guess, so that merely reading the
  /// model changes no setting.
  Arguments arguments() const {
    if (model_.path.isEmpty()) return {};
    Arguments arguments = seconds_->arguments();
    arguments["model"] = {toPath(model_.path).string()};
    if (memory_->value() > 0) arguments["max-bytes"] = {std::to_string(memory_->value() * kMib)};
    const Words chosen =
        names_in(sources_, [](const QComboBox* box) { return box->currentText().toStdString(); });
    if (chosen != guess_dimension_sources(model_.dimensions, columns_)) arguments["dim"] = rules();
    return arguments;
  }

  /// As --dim takes them.
  Words rules() const {
    Words rules;
    rules.reserve(sources_.size());
    for (size_t i = 0; i < sources_.size(); ++i) {
      rules.push_back(sources_[i]->currentText().toStdString() + '=' + model_.dimensions[i].place);
    }
    return rules;
  }

  /// Whether the study will see the column. Without a model, it sees them all.
  bool takes(const QString& column) const {
    return !isUsable() || std::ranges::count(sources_, column, &QComboBox::currentText) > 0;
  }

 signals:
  /// The user wants it read. Nothing changes until setModel().
  void fileChosen(const QString& /*path*/);
  void changed();

 private:
  void offerDimensions() {
    for (QComboBox* source : std::exchange(sources_, {})) detailForm_->removeRow(source);
    const std::vector<std::string> guesses = guess_dimension_sources(model_.dimensions, columns_);
    for (size_t i = 0; i < guesses.size(); ++i) {
      const QString symbol = toText(model_.dimensions[i].symbol);
      const QString place = toText(model_.dimensions[i].place);
      QComboBox* source = sources_.emplace_back(newNarrowChoice());
      source->addItems(toTexts(columns_) << "1");
      source->setEditable(true);
      source->lineEdit()->setPlaceholderText("Choose…");
      source->setCurrentIndex(source->findText(toText(guesses[i])));
      addSetting(*detailForm_, dimensionLabel(symbol, place), source,
                 "The column, or the number, that fills " + symbol + " (" + place + ')');
      connect(source, &QComboBox::currentTextChanged, this, &ModelControls::followSources);
    }
    followSources();
  }

  void followSources() {
    const QString unfilled = "say which columns of the trace fill its dimensions";
    const QString problem = sources_.empty() ? model_.problem : isUsable() ? QString() : unfilled;
    problem_->setText("It is left out: " + problem + '.');
    problem_->setVisible(!problem.isEmpty());
    changed();
  }

  ModelFile model_;
  std::vector<std::string> columns_;
  FileButton* file_ = new FileButton("None");
  ThemedLabel* problem_ = newNote();
  OptionForm* seconds_ =
      OptionForm::of<CacheOptions>({{"build-seconds", "Build, s"}, {"run-seconds", "Run, s"}});
  QWidget* details_ = new QWidget;
  QFormLayout* detailForm_ = newSettingsForm(details_);
  QSpinBox* memory_ = newCountBox(0, 1 << 24, 0);
  std::vector<QComboBox*> sources_;  ///< One for each dimension.
};

CacheControls::CacheControls()
    : trace_(new TraceControls),
      model_(new ModelControls),
      capacity_(newCountBox(1, kMostEntries, kOpeningCapacity)),
      buckets_(newCountBox(0, kMostBuckets, kOpeningCapacity)) {
  buckets_->setSpecialValueText("None");
  form_->addRow(trace_);
  form_->addRow(newPolicyGrid());
  unit_->addItem("entries", qlonglong{1});
  unit_->addItem("KiB", static_cast<qlonglong>(kKib));
  unit_->addItem("MiB", static_cast<qlonglong>(kMib));
  capacity_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  addSetting(*form_, "Capacity",
             layOutRow(new QWidget,
                       {{named(capacity_, "Capacity"), 1},
                        named(unit_, "Capacity's unit", "Bytes need a model")},
                       3),
             "Of the cache that is played. Powers of two around it are tried too");
  addSetting(*form_, "Buckets", buckets_,
             "How many sizes to round up to. They are learnt on the first half of the trace, and "
             "judged on the second with an LRU cache of this capacity");
  addSetting(*form_, "Column", column_, "The one that the buckets round and the histogram shows");
  form_->addRow(model_);
  followTrace();
  followModel();

  connect(model_, &ModelControls::changed, this, &CacheControls::followModel);
  connect(unit_, &QComboBox::currentIndexChanged, this, &CacheControls::followModel);
  connect(trace_, &TraceControls::changed, this, &CacheControls::followTrace);
  connect(trace_, &TraceControls::fileChosen, this, &CacheControls::traceChosen);
  connect(model_, &ModelControls::fileChosen, this, &CacheControls::modelChosen);
}

void CacheControls::adopt(const CacheInputs& inputs) {
  if (inputs.settings) trace_->restore(*inputs.settings);
  if (inputs.trace) trace_->setFile(*inputs.trace);
  if (inputs.model || inputs.settings) model_->setModel(inputs.model.value_or(ModelFile{}));
  if (inputs.settings) restore(*inputs.settings);
}

bool CacheControls::ready() const { return !trace_->columns().empty(); }

CacheOptions CacheControls::options() const {
  Arguments arguments = trace_->arguments();
  if (model_->isUsable()) arguments.merge(model_->arguments());
  auto options = options_from<CacheOptions>(arguments);
  if (model_->isUsable()) options.dimensions = model_->rules();
  options.policies = tickedPolicies();
  options.focus_capacity = capacity();
  // Buckets are judged in entries, so beside bytes they get one each.
  options.bucket_capacity = isInBytes() ? std::max(1, buckets_->value()) : capacity();
  if (isInBytes()) {
    options.is_in_bytes = true;
    options.max_bytes = 0;
    for (int rung = 0; rung <= 2 * kByteRungsEachSide; ++rung)
      options.capacities.push_back((capacity() >> kByteRungsEachSide) << rung);
  }
  if (buckets_->value() > 0 && trace_->requests(options) > 1) options.buckets = buckets_->value();
  // The chosen column, or the next one that the model takes.
  for (int i = 0; i < column_->count() && options.column.empty(); ++i) {
    const QString column = column_->itemText((column_->currentIndex() + i) % column_->count());
    if (model_->takes(column)) options.column = column.toStdString();
  }
  return options;
}

Arguments CacheControls::settings() const {
  Arguments settings = trace_->arguments();
  settings.merge(model_->arguments());
  settings["policy"] = tickedPolicies();
  settings["capacity"] = {isInBytes() ? format_exact_bytes(capacity())
                                      : std::to_string(capacity())};
  settings["buckets"] = {std::to_string(buckets_->value())};
  settings["column"] = {column_->currentText().toStdString()};
  return settings;
}

// Belady's is always among them, as the ceiling.
Words CacheControls::tickedPolicies() const {
  Words names;
  for (const QCheckBox* policy : policies_) {
    if (policy->isChecked()) names.push_back(policy->objectName().toStdString());
  }
  names.emplace_back(kOraclePolicy);
  return names;
}

int64_t CacheControls::capacity() const {
  return capacity_->value() * unit_->currentData().toLongLong();
}

void CacheControls::setCapacity(int64_t capacity, bool inBytes) {
  if (capacity < 1 || (inBytes && !model_->isUsable())) return;
  const bool inMib = capacity % kMib == 0 || capacity / kKib > kMostEntries;
  const qlonglong unit = !inBytes ? 1 : inMib ? kMib : kKib;
  unit_->setCurrentIndex(unit_->findData(unit));
  capacity_->setValue(static_cast<int>(std::min<int64_t>(capacity / unit, kMostEntries)));
}

void CacheControls::followModel() {
  if (!model_->isUsable() && isInBytes()) setCapacity(kOpeningCapacity, false);
  unit_->setEnabled(model_->isUsable());
  model_->offerMemoryLimit(!isInBytes());
}

QWidget* CacheControls::newPolicyGrid() {
  auto* grid = new QWidget;
  auto* layout = new QGridLayout(grid);
  layout->setContentsMargins(0, 6, 0, 6);
  layout->setVerticalSpacing(2);
  for (const NamedPolicy& policy : named_policies()) {
    if (policy.name == kOraclePolicy) continue;  // It is always drawn, as the ceiling.
    const auto cell = static_cast<int>(policies_.size());
    QCheckBox* box = policies_.emplace_back(new QCheckBox(toText(policy.title)));
    box->setObjectName(toText(policy.name));
    box->setToolTip(toText(policy.summary));
    box->setChecked(true);
    layout->addWidget(box, cell / 2, cell % 2);
  }
  return grid;
}

void CacheControls::followTrace() {
  const std::vector<std::string> columns = trace_->columns();
  column_->clear();
  column_->addItems(toTexts(columns));
  for (QWidget* part : std::initializer_list<QWidget*>{column_, form_->labelForField(column_)}) {
    part->setVisible(columns.size() > 1);
  }
  model_->setColumns(columns);
  readyChanged(ready());
}

void CacheControls::restore(Arguments settings) {
  const Words listed = listedWords(settings["policy"]);
  for (QCheckBox* policy : policies_) {
    policy->setChecked(listed.empty() ||
                       std::ranges::count(listed, policy->objectName().toStdString()) > 0);
  }
  buckets_->setValue(firstWord(settings, "buckets").toInt());
  column_->setCurrentText(firstWord(settings, "column"));
  model_->restore(settings);
  const std::string capacity = firstWord(settings, "capacity").toStdString();
  try {
    setCapacity(parse_bytes(capacity), is_size_in_bytes(capacity));
  } catch (const InputError&) {
    setCapacity(kOpeningCapacity, false);
  }
}

}  // namespace assay::gui

#include "cache_controls.moc"
