#pragma once

#include "assay/optimize/problem_family.h"
#include "gui/figures/figure_text.h"
#include "gui/views/settings_form.h"

namespace assay::gui {

/// Lists an enumeration's names, so that an item's index is its value.
template <class Enum, size_t Count>
QComboBox* newEnumChoice(const EnumNames<Enum, Count>& names) {
  QComboBox* choice = newNarrowChoice();
  for (size_t i = 0; i < Count; ++i) choice->addItem(toText(names.name(static_cast<Enum>(i))));
  return choice;
}

/// Adds the row for a mini-batch's size, in which 0 reads "all rows".
QSpinBox* addBatchSetting(QFormLayout& form);

/// What the generated problems of one half of a stream are like.
class FamilyControls : public QWidget {
 public:
  explicit FamilyControls(const ProblemFamily& family);

  void setFamily(const ProblemFamily& family);
  ProblemFamily family() const;

 private:
  QComboBox* objective_;
  QSpinBox* rows_;
  QSpinBox* columns_;
  QDoubleSpinBox* condition_;
  QComboBox* spectrum_;
  QDoubleSpinBox* sparsity_;
  QSpinBox* batch_ = nullptr;
};

}  // namespace assay::gui
