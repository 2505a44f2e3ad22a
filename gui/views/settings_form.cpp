#include "gui/views/settings_form.h"

#include "gui/figures/figure_text.h"
#include "gui/views/themed_label.h"

namespace assay::gui {

QString savedFlag(const SavedFlags& flags, const std::string& name) {
  const auto flag = flags.find(name);
  return flag == flags.end() ? QString() : toText(flag->second);
}

QFormLayout* newSettingsForm(QWidget* owner) {
  auto* form = new QFormLayout(owner);
  form->setContentsMargins({});
  form->setVerticalSpacing(4);
  form->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
  return form;
}

void addSetting(QFormLayout& form, const QString& label, QWidget* field, const QString& help) {
  auto* caption = new ThemedLabel(label, ThemedLabel::Tone::Muted);
  caption->elide();
  caption->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
  caption->setFixedWidth(caption->fontMetrics().horizontalAdvance('0') * 8);
  field->setObjectName(label);
  field->setAccessibleName(label);
  field->setToolTip(literalToolTip(help));
  form.addRow(caption, field);
}

QSpinBox* newCountBox(int least, int most, int64_t value) {
  auto* box = new QSpinBox;
  box->setRange(least, most);
  box->setValue(static_cast<int>(value));
  return box;
}

QComboBox* newNarrowChoice() {
  auto* choice = new QComboBox;
  choice->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  choice->setMinimumContentsLength(6);
  return choice;
}

}  // namespace assay::gui
