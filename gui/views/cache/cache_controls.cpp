#include "gui/views/cache/cache_controls.h"

#include <QCheckBox>
#include <QFileInfo>
#include <QLineEdit>
#include <QMenu>
#include <algorithm>

#include "assay/cache/policies.h"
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

template <class File, class Read>
std::optional<File> readIfPossible(const Provenance& provenance, std::string_view role,
                                   const Read& read) {
  // It may have come from another machine, and name anything.
  const QString path = inputPath(provenance, role);
  try {
    return QFileInfo(path).isFile() ? std::optional<File>(read(path)) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

constexpr int64_t kMib = 1 << 20;
constexpr int kLongestSymbolLabel = 8;  // Exporters' own names are long and say nothing.

constexpr int kOpeningCapacity = 32;
constexpr int kMostEntries = 1'000'000;
constexpr int kMostBuckets = 4096;

}  // namespace

CacheInputs CacheInputs::read(const QString& trace, const QString& model, const QString& result) {
  CacheInputs inputs;
  if (!result.isEmpty()) {
    inputs.result = std::make_shared<const CacheResult>(load_as<CacheResult>(toPath(result)));
    inputs.saved = resumedOptions<CacheOptions>("cache", inputs.result->provenance);
    inputs.trace = readIfPossible<TraceFile>(
        inputs.result->provenance, "trace",
        [&](const QString& path) { return readTraceFile(path, inputs.saved.axes); });
    inputs.model = readIfPossible<ModelFile>(inputs.result->provenance, "model", readModelFile);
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

  /// Chooses the result's generator, or nothing if it had none.
  void restore(const Provenance& provenance) {
    const Arguments saved = resumed_arguments("cache", provenance);
    choose(saved.contains("generate") ? source_->findData(toText(saved.at("generate").front()))
                                      : -1);
    if (chosen_ >= 0) generation_->setArguments(saved);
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

  /// Throws InputError.
  CacheOptions options() const {
    auto options =
        options_from<CacheOptions>((generator().isEmpty() ? reading_ : generation_)->arguments());
    options.generator = generator().toStdString();
    if (options.generator.empty() && chosen_ >= 0) options.trace = toPath(file_->path);
    return options;
  }

  size_t requests(const CacheOptions& options) const {
    return generator().isEmpty() && file_ ? file_->requests : options.generation.requests;
  }

 signals:
  /// The user wants it read. Nothing changes until setFile().
  void fileChosen(const QString& path);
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
    addSetting(*detailForm_, "Memory", memory_, "The most that a cache's skeletons may take");

    QFormLayout& form = *newSettingsForm(this);
    addSetting(form, "Model", file_, {});
    form.addRow(details_);
    setModel({});
  }

  /// These two guess the dimensions afresh.
  void setModel(const ModelFile& model) {
    model_ = model;
    file_->setPath(model.path);
    details_->setVisible(!model.path.isEmpty());
    offerDimensions();
  }

  void setColumns(const std::vector<std::string>& columns) {
    if (std::exchange(columns_, columns) != columns) offerDimensions();
  }

  void restore(const CacheOptions& saved) {
    memory_->setValue(static_cast<int>((saved.max_bytes + kMib - 1) / kMib));
    for (const std::string& text : saved.dimensions) {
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

  void fill(CacheOptions& options) const {
    if (model_.path.isEmpty()) return;
    options.model = toPath(model_.path);
    options.max_bytes = memory_->value() * kMib;
    for (size_t i = 0; i < sources_.size(); ++i) {
      options.dimensions.push_back(sources_[i]->currentText().toStdString() + '=' +
                                   model_.dimensions[i].place);
    }
  }

  /// Whether the study will see the column. Without a model, it sees them all.
  bool takes(const QString& column) const {
    return sources_.empty() || std::ranges::count(sources_, column, &QComboBox::currentText) > 0;
  }

 signals:
  /// The user wants it read. Nothing changes until setModel().
  void fileChosen(const QString& path);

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
      addSetting(*detailForm_, symbol.size() <= kLongestSymbolLabel ? symbol : place, source,
                 "The column, or the number, that fills " + symbol + " (" + place + ')');
    }
  }

  ModelFile model_;
  std::vector<std::string> columns_;
  FileButton* file_ = new FileButton("None");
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
  addSetting(*form_, "Capacity", capacity_, "The entries of the cache that is played");
  addSetting(*form_, "Buckets", buckets_,
             "How many sizes to round up to. They are learnt on the first half of the trace, and "
             "judged on the second with an LRU cache of this capacity");
  addSetting(*form_, "Column", column_, "The one that the buckets round and the histogram shows");
  form_->addRow(model_);
  followTrace();

  connect(trace_, &TraceControls::changed, this, &CacheControls::followTrace);
  connect(trace_, &TraceControls::fileChosen, this, &CacheControls::traceChosen);
  connect(model_, &ModelControls::fileChosen, this, &CacheControls::modelChosen);
}

void CacheControls::adopt(const CacheInputs& inputs) {
  if (inputs.result) trace_->restore(inputs.result->provenance);
  if (inputs.trace) trace_->setFile(*inputs.trace);
  if (inputs.model || inputs.result) model_->setModel(inputs.model.value_or(ModelFile{}));
  if (inputs.result) restore(*inputs.result, inputs.saved);
}

bool CacheControls::ready() const { return !trace_->columns().empty(); }

CacheOptions CacheControls::options() const {
  CacheOptions options = trace_->options();
  model_->fill(options);
  for (const QCheckBox* policy : policies_) {
    if (policy->isChecked()) options.policies.push_back(policy->objectName().toStdString());
  }
  options.policies.emplace_back(kOraclePolicy);
  options.focus_capacity = options.bucket_capacity = capacity_->value();
  if (buckets_->value() > 0 && trace_->requests(options) > 1) options.buckets = buckets_->value();
  // The chosen column, or the next one that the model takes.
  for (int i = 0; i < column_->count() && options.column.empty(); ++i) {
    const QString column = column_->itemText((column_->currentIndex() + i) % column_->count());
    if (model_->takes(column)) options.column = column.toStdString();
  }
  return options;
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

void CacheControls::restore(const CacheResult& result, const CacheOptions& saved) {
  for (QCheckBox* policy : policies_) {
    policy->setChecked(saved.policies.empty() ||
                       std::ranges::count(saved.policies, policy->objectName().toStdString()) > 0);
  }
  if (const int64_t capacity = openingCapacity(result); capacity > 0 && !result.is_in_bytes) {
    capacity_->setValue(static_cast<int>(std::min<int64_t>(capacity, kMostEntries)));
  }
  buckets_->setValue(static_cast<int>(std::min<int64_t>(saved.buckets.value_or(0), kMostBuckets)));
  column_->setCurrentText(toText(result.trace.histogram.column));
  model_->restore(saved);
}

}  // namespace assay::gui

#include "cache_controls.moc"
