#include "gui/views/cache/trace_controls.h"

#include <QFileInfo>

#include "gui/figures/figure_text.h"
#include "gui/views/column_list.h"
#include "gui/views/dialogs.h"

namespace assay::gui {
namespace {

// More would take minutes for all policies and capacities: that is a job for the command.
constexpr int kMostGenerated = 10'000'000;
constexpr TraceGeneratorOptions kUsualGeneration;

}  // namespace

// The list holds the file if there is one, then the generators, then the command to open a file.
TraceControls::TraceControls()
    : source_(newNarrowChoice()),
      reading_(new QWidget),
      axes_(new QLineEdit),
      generation_(new QWidget),
      requests_(newCountBox(1, kMostGenerated, kUsualGeneration.requests)),
      shapes_(newCountBox(1, kMostGenerated, kUsualGeneration.shapes)),
      skew_(new QDoubleSpinBox),
      period_(newCountBox(1, kMostGenerated, kUsualGeneration.period)),
      seed_(newCountBox(0, std::numeric_limits<int>::max(), RunOptions().seed)) {
  for (const TraceGenerator& generator : trace_generators()) {
    source_->addItem("Generate " + toText(generator.name), toText(generator.name));
    source_->setItemData(source_->count() - 1, toText(generator.summary), Qt::ToolTipRole);
  }
  source_->addItem("Open a file…");
  source_->setPlaceholderText("Choose…");
  skew_->setRange(0, 10);
  skew_->setSingleStep(0.1);
  skew_->setValue(kUsualGeneration.skew);

  QFormLayout& options = *newSettingsForm(generation_);
  addSetting(options, "Requests", requests_, "The trace's length");
  addSetting(options, "Shapes", shapes_, "How many shapes recur");
  addSetting(options, "Skew", skew_, "The Zipf exponent. 0 makes all shapes equally popular");
  addSetting(options, "Period", period_, "Requests from one scan, or one drift, to the next");
  addSetting(options, "Seed", seed_, "The same seed gives the same trace");
  QFormLayout& form = *newSettingsForm(this);
  addSetting(form, "Trace", source_, "A CSV file of request shapes, or a generator");
  axes_->setPlaceholderText("all");
  axes_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  addSetting(*newSettingsForm(reading_), "Axes", axes_,
             "The columns that make up a shape, with commas between them (--axes)");
  form.addRow(reading_);
  form.addRow(generation_);
  connect(axes_, &QLineEdit::textChanged, this, &TraceControls::changed);
  choose(0);
  connect(source_, &QComboBox::activated, this, &TraceControls::onActivated);
}

void TraceControls::setFile(const TraceFile& file) {
  if (file_) source_->removeItem(0);
  file_ = file;
  axes_->setText(file.axes);
  source_->insertItem(0, QFileInfo(file.path).fileName());
  source_->setItemData(0, literalToolTip(file.path), Qt::ToolTipRole);
  choose(0);
}

void TraceControls::restore(const Provenance& provenance) {
  const SavedFlags& flags = provenance.options;
  choose(flags.contains("generate") ? source_->findData(savedFlag(flags, "generate")) : -1);
  if (chosen_ < 0) return;
  requests_->setValue(savedFlag(flags, "requests").toInt());
  shapes_->setValue(savedFlag(flags, "shapes").toInt());
  skew_->setValue(savedFlag(flags, "skew").toDouble());
  period_->setValue(savedFlag(flags, "period").toInt());
  seed_->setValue(static_cast<int>(provenance.seed));
}

std::vector<std::string> TraceControls::columns() const {
  if (chosen_ < 0) return {};
  if (generator().isEmpty()) return axes().empty() ? file_->columns : axes();
  return find_trace_generator(generator().toStdString())
      .generate({.requests = 1, .shapes = 1})
      .columns;
}

size_t TraceControls::requests() const {
  if (chosen_ < 0) return 0;
  return generator().isEmpty() ? file_->requests : requests_->value();
}

void TraceControls::fill(CacheOptions& options) const {
  options.generator = generator().toStdString();
  if (options.generator.empty()) {
    if (chosen_ >= 0) options.trace = toPath(file_->path);
    options.axes = axes();
    return;
  }
  options.generation = {requests_->value(), shapes_->value(), skew_->value(), period_->value()};
  options.run.seed = seed_->value();
}

void TraceControls::onActivated(int index) {
  if (index + 1 < source_->count()) {
    choose(index);
    return;
  }
  source_->setCurrentIndex(chosen_);
  askForFiles(this, "Open Trace", "Traces (*.csv *.tsv);;All files (*)",
              [this](const QStringList& paths) { fileChosen(paths.front()); });
}

void TraceControls::choose(int index) {
  chosen_ = index;
  source_->setCurrentIndex(index);
  generation_->setVisible(!generator().isEmpty());
  reading_->setVisible(index == 0 && file_ &&
                       (file_->columns.size() > 1 || !file_->axes.isEmpty()));
  changed();
}

std::vector<std::string> TraceControls::axes() const { return columnList(axes_->text()); }

QString TraceControls::generator() const { return source_->itemData(chosen_).toString(); }

}  // namespace assay::gui
