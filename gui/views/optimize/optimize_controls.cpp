#include "gui/views/optimize/optimize_controls.h"

#include <QFileInfo>

#include "experiments/studies/optimize/optimize_stream.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/panel.h"

namespace assay::gui {
namespace {

// The fixed items of the list of sources. The chosen file, if any, follows them.
constexpr int kGeneratedItem = 0;
constexpr int kChooseFileItem = 1;
constexpr int kChooseFolderItem = 2;
constexpr int kInputItem = 3;

}  // namespace

OptimizeControls::OptimizeControls(QString fileFilter) : fileFilter_(std::move(fileFilter)) {
  QFormLayout& stream = *newSettingsForm(streamPart_);
  addSetting(stream, "Problems", streamFields_.count(stream_.problems, 2, kMostProblemsOffered),
             "The regime changes after half of them");
  addFamily(stream, "First half", stream_.before);
  addFamily(stream, "Second half", stream_.after);

  source_->addItems({"Generated", "A file…", "A folder…"});
  QFormLayout& form = *newSettingsForm(this);
  addSetting(form, "Source", source_, "A generated stream, one matrix, or a folder of them");
  form.addRow(limits_);
  form.addRow(streamPart_);
  for (OptionForm* part : {objective_, targets_, columns_}) form.addRow(part);
  objective_->setArguments({{"objective", {format_word(OptimizeOptions().objective)}}});
  connect(source_, &QComboBox::activated, this, &OptimizeControls::onSourceActivated);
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
  source_->setCurrentIndex(path.isEmpty() ? kGeneratedItem : kInputItem);
  streamPart_->setVisible(path.isEmpty());
  for (OptionForm* part : {objective_, targets_, columns_}) part->setHidden(path.isEmpty());
  const QString suffix = QFileInfo(path).suffix().toLower();
  if (QStringList{"mtx", "libsvm", "svm", "npy", "npz"}.contains(suffix)) columns_->hide();
}

void OptimizeControls::reset() {
  setInput({});
  limits_->setArguments({});
  stream_ = {};
  streamFields_.refresh();
}

void OptimizeControls::restore(const Provenance& provenance, const QString& input) {
  setInput(input);
  Arguments saved = resumed_arguments("optimize", provenance);
  saved.erase("history");
  saved.try_emplace("objective", Words{format_word(OptimizeOptions().objective)});
  for (OptionForm* part : {limits_, objective_, targets_, columns_}) part->setArguments(saved);
  stream_ = saved.contains("stream")
                ? resumedOptions<OptimizeOptions>("optimize", provenance).stream
                : ProblemStream();
  streamFields_.refresh();
}

OptimizeOptions OptimizeControls::options() const {
  Arguments arguments;
  for (const OptionForm* part : {limits_, objective_, targets_, columns_}) {
    if (!part->isHidden()) arguments.merge(part->arguments());
  }
  auto options = options_from<OptimizeOptions>(arguments);
  options.input = toPath(input_);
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
  setInput(asks ? input_ : source_->itemData(index).toString());
  const auto choose = [this](const QStringList& paths) { setInput(paths.front()); };
  if (index == kChooseFileItem) askForFiles(this, "Choose a Matrix", fileFilter_, choose);
  if (index == kChooseFolderItem) askForFolder(this, "Choose a Folder of Matrices", choose);
}

}  // namespace assay::gui
