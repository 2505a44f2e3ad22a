#include "gui/views/optimize/family_controls.h"

#include "assay/optimize/problem_generator.h"

namespace assay::gui {
namespace {

constexpr int kLongestSide = 10'000'000;  // The study refuses a product that is too large.

}  // namespace

QSpinBox* addBatchSetting(QFormLayout& form) {
  QSpinBox* batch = newCountBox(0, kLongestSide, 0);
  batch->setSpecialValueText("all rows");
  addSetting(form, "Batch", batch, "Rows in a mini-batch");
  return batch;
}

FamilyControls::FamilyControls(const ProblemFamily& family)
    : objective_(newEnumChoice(kObjectiveNames)),
      rows_(newCountBox(2, kLongestSide, 2)),
      columns_(newCountBox(2, kLongestSide, 2)),
      condition_(new QDoubleSpinBox),
      spectrum_(newEnumChoice(kSpectrumShapeNames)),
      sparsity_(new QDoubleSpinBox) {
  condition_->setDecimals(1);
  condition_->setRange(1, kMostGeneratedCondition);
  condition_->setStepType(QAbstractSpinBox::AdaptiveDecimalStepType);
  condition_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  sparsity_->setDecimals(1);
  sparsity_->setRange(0, 99.9);
  sparsity_->setSingleStep(5);
  sparsity_->setSuffix("%");

  QFormLayout& form = *newSettingsForm(this);
  addSetting(form, "Objective", objective_, "What is minimised");
  addSetting(form, "Rows", rows_, "Of each problem's data");
  addSetting(form, "Columns", columns_, "Of each problem's data");
  addSetting(form, "Condition", condition_, "The problems' condition numbers lie around this");
  addSetting(form, "Spectrum", spectrum_, "How the singular values fall");
  addSetting(form, "Sparsity", sparsity_, "The problems' shares of zeros lie around this");
  batch_ = addBatchSetting(form);
  setFamily(family);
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

}  // namespace assay::gui
