#include "gui/views/settings_form.h"

#include <QWheelEvent>

#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"
#include "gui/views/panel.h"

namespace assay::gui {

QFormLayout* newSettingsForm(QWidget* owner) {
  auto* form = new QFormLayout(owner);
  form->setContentsMargins({});
  form->setVerticalSpacing(4);
  form->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
  return form;
}

void addField(QFormLayout& form, const QString& label, QWidget* field, const QString& help) {
  form.addRow(new ThemedLabel(label), named(field, label, help));
}

void addSetting(QFormLayout& form, const QString& label, QWidget* field, const QString& help,
                int labelChars) {
  ThemedLabel* caption = newCaption(label)->elide();
  caption->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
  caption->setFixedWidth(caption->fontMetrics().horizontalAdvance('0') * labelChars);
  form.addRow(caption, named(field, label, literalToolTip(help)));
}

QSpinBox* newCountBox(int least, int most, int64_t value) {
  auto* box = new QSpinBox;
  box->setRange(least, most);
  box->setValue(static_cast<int>(value));
  return box;
}

QComboBox* newNarrowChoice() {
  // Or scrolling through a long form would change each choice that passes under the pointer.
  struct Choice : QComboBox {
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
  };
  auto* choice = new Choice;
  choice->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  choice->setMinimumContentsLength(6);
  return choice;
}

QDoubleSpinBox* FieldBinder::amount(double& value, const Amount& shown) {
  auto* box = new QDoubleSpinBox;
  box->setDecimals(shown.decimals);
  box->setRange(shown.least, shown.most);
  box->setSuffix(shown.unit);
  shown.step > 0 ? box->setSingleStep(shown.step)
                 : box->setStepType(QAbstractSpinBox::AdaptiveDecimalStepType);
  bind(box, [box, &value, shown] {
    if (box->value() != value * shown.scale) box->setValue(value * shown.scale);
  });
  connect(box, &QDoubleSpinBox::valueChanged, this,
          [this, &value, shown](double typed) { edit(value, typed / shown.scale); });
  return box;
}

void FieldBinder::bind(QWidget* field, const std::function<void()>& show) {
  show();
  connect(this, &FieldBinder::refresh, field, [field, show] {
    const QSignalBlocker quiet(field);
    show();
  });
}

}  // namespace assay::gui
