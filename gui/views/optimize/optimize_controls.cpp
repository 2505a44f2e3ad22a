#include "gui/views/optimize/optimize_controls.h"

#include <QFileInfo>
#include <utility>

#include "experiments/studies/optimize/optimize_stream.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/panel.h"

namespace assay::gui {
namespace {

// The fixed items of the list of sources. The chosen file, if any, follows them.
constexpr int kGeneratedItem = 0;
constexpr int kLayersItem = 1;
constexpr int kChooseFileItem = 2;
constexpr int kChooseFolderItem = 3;
constexpr int kInputItem = 4;

bool mayBeImages(const Arguments& arguments) {
  const auto samples = arguments.find("samples");
  return samples != arguments.end() &&
         !QStringList{"npz", "npy"}.contains(
             QFileInfo(toText(samples->second.front())).suffix().toLower());
}

}  // namespace

OptimizeControls::OptimizeControls(QString fileFilter) : fileFilter_(std::move(fileFilter)) {
  QFormLayout& stream = *newSettingsForm(streamPart_);
  addSetting(stream, "Problems", streamFields_.count(stream_.problems, 2, kMostProblemsOffered),
             "The regime changes after half of them");
  addFamily(stream, "First half", stream_.before);
  addFamily(stream, "Second half", stream_.after);

  source_->addItems({"Generated", "The open model's layers", "A file…", "A folder…"});
  QFormLayout& form = *newSettingsForm(this);
  addSetting(
      form, "Source", source_,
      "A generated stream, a problem from each layer of a model, one matrix, or a folder of them");
  form.addRow(layers_);
  form.addRow(limits_);
  form.addRow(streamPart_);
  for (OptionForm* part : {objective_, targets_, columns_, images_}) form.addRow(part);
  objective_->setArguments({{"objective", {format_word(OptimizeOptions().objective)}}});
  connect(source_, &QComboBox::activated, this, &OptimizeControls::onSourceActivated);
  connect(layers_, &OptionForm::changed, this, [this] { showSource(item_); });
  reset();
}

void OptimizeControls::setInput(const QString& path) {
  if (std::exchange(input_, path) != path) {
    for (OptionForm* part : {targets_, columns_}) part->setArguments({});
  }
  if (!path.isEmpty()) {
    source_->removeItem(kInputItem);
    source_->addItem(QFileInfo(path).fileName(), path);
  }
  showSource(path.isEmpty() ? kGeneratedItem : kInputItem);
}

void OptimizeControls::setModel(const QString& model, const QString& samples) {
  Arguments arguments = layers_->arguments();
  const auto replace = [&](const char* option, const QString& path) {
    const Words words = path.isEmpty() ? Words() : Words{path.toStdString()};
    return std::exchange(arguments[option], words) != words;
  };
  if (replace("model", model)) arguments.erase("node");
  if (replace("samples", samples)) images_->setArguments({});
  layers_->setArguments(arguments);
  showSource(sourceIsChosen_ || item_ == kInputItem ? item_ : kLayersItem);
}

void OptimizeControls::showSource(int item) {
  item_ = item;
  source_->setCurrentIndex(item);
  streamPart_->setVisible(item == kGeneratedItem);
  layers_->setVisible(item == kLayersItem);
  images_->setVisible(item == kLayersItem && mayBeImages(layers_->arguments()));
  for (OptionForm* part : {objective_, targets_, columns_}) part->setVisible(item == kInputItem);
  const QString suffix = QFileInfo(input_).suffix().toLower();
  if (QStringList{"mtx", "libsvm", "svm", "npy", "npz"}.contains(suffix)) columns_->hide();
  sourceChanged(item == kGeneratedItem);
}

void OptimizeControls::reset() {
  sourceIsChosen_ = false;
  setInput({});
  limits_->setArguments({});
  stream_ = {};
  streamFields_.refresh();
}

void OptimizeControls::restore(Arguments saved, const ProblemStream& stream, const QString& input) {
  setInput(input);
  saved.erase("history");
  saved.try_emplace("objective", Words{format_word(OptimizeOptions().objective)});
  for (OptionForm* part : {limits_, objective_, targets_, columns_}) part->setArguments(saved);
  if (saved.contains("model")) {
    for (OptionForm* part : {layers_, images_}) part->setArguments(saved);
    showSource(kLayersItem);
  }
  stream_ = saved.contains("stream") ? stream : ProblemStream();
  streamFields_.refresh();
}

OptimizeOptions OptimizeControls::options() const {
  Arguments arguments;
  for (const OptionForm* part : {limits_, objective_, targets_, columns_, layers_, images_}) {
    if (!part->isHidden()) arguments.merge(part->arguments());
  }
  if (item_ == kLayersItem && !arguments.contains("model"))
    refuse("no model is open: open one, or choose it under Model");
  if (item_ == kLayersItem && !arguments.contains("samples"))
    refuse("a layer's problem is made from its real inputs: choose some under Samples");
  auto options = options_from<OptimizeOptions>(arguments);
  if (item_ == kInputItem) options.input = toPath(input_);
  options.stream = stream_;
  options.run_all = true;
  return options;
}

void OptimizeControls::addFamily(QFormLayout& form, const QString& title, ProblemFamily& family) {
  QDoubleSpinBox* condition = streamFields_.amount(family.condition_number, kConditionAmount);
  condition->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  QSpinBox* batch = streamFields_.count(family.batch, 0, kLongestSide);
  batch->setSpecialValueText("all rows");

  form.addRow(newHeading(title));
  addSetting(form, "Objective", streamFields_.choice(family.objective, choicesOf(kObjectiveNames)),
             "What is minimised");
  addSetting(form, "Rows", streamFields_.count(family.rows, 2, kLongestSide),
             "Of each problem's data");
  addSetting(form, "Columns", streamFields_.count(family.columns, 2, kLongestSide),
             "Of each problem's data");
  addSetting(form, "Condition", condition, "The problems' condition numbers lie around this");
  addSetting(form, "Spectrum",
             streamFields_.choice(family.spectrum, choicesOf(kSpectrumShapeNames)),
             "How the singular values fall");
  addSetting(form, "Sparsity", streamFields_.amount(family.sparsity, kSparsityAmount),
             "The problems' shares of zeros lie around this");
  addSetting(form, "Batch", batch, "Rows in a mini-batch");
}

void OptimizeControls::onSourceActivated(int index) {
  // While a dialog is open, and if it is cancelled, the last source stays.
  const bool asks = index == kChooseFileItem || index == kChooseFolderItem;
  if (index == kInputItem) input_ = source_->itemData(index).toString();
  sourceIsChosen_ = sourceIsChosen_ || !asks;
  showSource(asks ? item_ : index);
  const auto choose = [this](const QStringList& paths) { setInput(paths.front()); };
  if (index == kChooseFileItem) askForFiles(this, "Choose a Matrix", fileFilter_, choose);
  if (index == kChooseFolderItem) askForFolder(this, "Choose a Folder of Matrices", choose);
}

}  // namespace assay::gui
