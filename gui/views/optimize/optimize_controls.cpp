#include "gui/views/optimize/optimize_controls.h"

#include <QFileInfo>

#include "engine/optimize/problem_generator.h"
#include "experiments/studies/optimize/optimize_stream.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/panel.h"

namespace assay::gui {
namespace {

constexpr int kLongestSide = 10'000'000;  // The study refuses a product that is too large.

// The fixed items of the list of sources. The chosen file, if any, follows them.
constexpr int kGeneratedItem = 0;
constexpr int kChooseFileItem = 1;
constexpr int kChooseFolderItem = 2;
constexpr int kInputItem = 3;

constexpr int kMostProblemsOffered = 10'000;

/// Lists an enumeration's names, so that an item's index is its value.
template <class Enum, size_t Count>
QComboBox* newEnumChoice(const EnumNames<Enum, Count>& names) {
  QComboBox* choice = newNarrowChoice();
  for (size_t i = 0; i < Count; ++i) choice->addItem(toText(names.name(static_cast<Enum>(i))));
  return choice;
}

}  // namespace

FamilyControls::FamilyControls()
    : objective_(newEnumChoice(kObjectiveNames)),
      rows_(newCountBox(2, kLongestSide, 2)),
      columns_(newCountBox(2, kLongestSide, 2)),
      condition_(new QDoubleSpinBox),
      spectrum_(newEnumChoice(kSpectrumShapeNames)),
      sparsity_(new QDoubleSpinBox),
      batch_(newCountBox(0, kLongestSide, 0)) {
  condition_->setDecimals(1);
  condition_->setRange(1, kMostGeneratedCondition);
  condition_->setStepType(QAbstractSpinBox::AdaptiveDecimalStepType);
  condition_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  sparsity_->setDecimals(1);
  sparsity_->setRange(0, 99.9);
  sparsity_->setSingleStep(5);
  sparsity_->setSuffix("%");
  batch_->setSpecialValueText("all rows");

  QFormLayout& form = *newSettingsForm(this);
  addSetting(form, "Objective", objective_, "What is minimised");
  addSetting(form, "Rows", rows_, "Of each problem's data");
  addSetting(form, "Columns", columns_, "Of each problem's data");
  addSetting(form, "Condition", condition_, "The problems' condition numbers lie around this");
  addSetting(form, "Spectrum", spectrum_, "How the singular values fall");
  addSetting(form, "Sparsity", sparsity_, "The problems' shares of zeros lie around this");
  addSetting(form, "Batch", batch_, "Rows in a mini-batch");
}

void FamilyControls::setFamily(const ProblemFamily& family) {
  objective_->setCurrentIndex(static_cast<int>(family.objective));
  rows_->setValue(static_cast<int>(family.rows));
  columns_->setValue(static_cast<int>(family.columns));
  condition_->setValue(family.condition_number);
  spectrum_->setCurrentIndex(static_cast<int>(family.spectrum));
  sparsity_->setValue(100 * family.sparsity);
  batch_->setValue(static_cast<int>(family.batch));
}

ProblemFamily FamilyControls::family() const {
  return {.objective = static_cast<ObjectiveKind>(objective_->currentIndex()),
          .rows = rows_->value(),
          .columns = columns_->value(),
          .condition_number = condition_->value(),
          .spectrum = static_cast<SpectrumShape>(spectrum_->currentIndex()),
          .sparsity = sparsity_->value() / 100,
          .batch = batch_->value()};
}

OptimizeControls::OptimizeControls(QString fileFilter)
    : fileFilter_(std::move(fileFilter)),
      source_(newNarrowChoice()),
      limits_(OptionForm::of<OptimizeOptions>(
          {{"budget"}, {"tolerance"}, {"lambda"}, {"seed"}, {"history"}})),
      streamPart_(new QWidget),
      problems_(newCountBox(2, kMostProblemsOffered, 2)),
      before_(new FamilyControls),
      after_(new FamilyControls),
      objective_(OptionForm::of<OptimizeOptions>({{"objective"}, {"batch"}})),
      targets_(OptionForm::of<OptimizeOptions>({{"rhs", "Targets"}})),
      columns_(OptionForm::of<OptimizeOptions>({{"target", "Column"}, {"ignore"}})) {
  QFormLayout& stream = *newSettingsForm(streamPart_);
  addSetting(stream, "Problems", problems_, "The regime changes after half of them");
  stream.addRow(newHeading("First half"));
  stream.addRow(before_);
  stream.addRow(newHeading("Second half"));
  stream.addRow(after_);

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
  setStream({});
}

void OptimizeControls::restore(const Provenance& provenance, const QString& input) {
  setInput(input);
  Arguments saved = resumed_arguments("optimize", provenance);
  saved.erase("history");
  saved.try_emplace("objective", Words{format_word(OptimizeOptions().objective)});
  for (OptionForm* part : {limits_, objective_, targets_, columns_}) part->setArguments(saved);
  setStream(saved.contains("stream")
                ? resumedOptions<OptimizeOptions>("optimize", provenance).stream
                : ProblemStream());
}

OptimizeOptions OptimizeControls::options() const {
  Arguments arguments;
  for (const OptionForm* part : {limits_, objective_, targets_, columns_}) {
    if (!part->isHidden()) arguments.merge(part->arguments());
  }
  auto options = options_from<OptimizeOptions>(arguments);
  options.input = toPath(input_);
  options.stream = {problems_->value(), before_->family(), after_->family()};
  options.run_all = true;
  return options;
}

void OptimizeControls::setStream(const ProblemStream& stream) {
  problems_->setValue(stream.problems);
  before_->setFamily(stream.before);
  after_->setFamily(stream.after);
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
