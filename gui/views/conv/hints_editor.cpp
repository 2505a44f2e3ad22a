#include "gui/views/conv/hints_editor.h"

#include <QPushButton>

#include "gui/figures/figure_text.h"
#include "gui/views/panel.h"
#include "gui/views/settings_form.h"

namespace assay::gui {
namespace {

constexpr int kLongestEditedSide = 999;
constexpr double kLeastEditedRate = 0.1;
constexpr double kMostEditedRate = 99'999;

}  // namespace

HintsEditor::HintsEditor() : toMeasured_(new QPushButton("Measured")) {
  QFormLayout* form = newSettingsForm(this);
  form->addRow(newHeading("Hints"));
  addSetting(*form, "Small", newAlgorithmField(hints_.small_kernel_algorithm),
             "small_kernel_algorithm: what the rule runs on a kernel that is not large");
  addSetting(*form, "Large", newAlgorithmField(hints_.large_kernel_algorithm),
             "large_kernel_algorithm: what the rule runs on a large kernel");
  addSetting(*form, "Large is", newSideField(hints_.fft_threshold, "from side "),
             "fft_threshold: a kernel with a side of this or more is large");
  addSetting(*form, "Winograd", newSideField(hints_.winograd_threshold, "up to side "),
             "winograd_threshold: above this side, Winograd gives way to direct");
  addSetting(*form, "FFT tile", newTileField(),
             "tile_size: the outputs of one tile. The nearest size that a layer has is used");
  addSetting(*form, "Memory", newRateField(hints_.memory_bandwidth, " GB/s"),
             "memory_bandwidth: moves the roof's slope, and the cost model's price of weights");
  addSetting(*form, "Compute", newRateField(hints_.compute_throughput, " GOPS"),
             "compute_throughput: moves the roof, and the cost model's price of arithmetic");
  form->addRow(newPresetButtons());
  form->addRow(
      newNote("Edit them to see the regret that they cause. Nothing is timed again, or stored."));
  setMeasured({});
}

void HintsEditor::setMeasured(const ConvolutionPerformanceHints& hints) {
  const QSignalBlocker quiet(this);
  measured_ = hints;
  adopt(hints);
}

QComboBox* HintsEditor::newAlgorithmField(ConvolutionAlgorithm& hint) {
  QComboBox* field = newNarrowChoice();
  for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
    field->addItem(toText(kConvolutionAlgorithmNames.name(algorithm)));
  }
  connect(field, &QComboBox::textActivated, this, [this, &hint](const QString& name) {
    hint = kConvolutionAlgorithmNames.parse(name.toStdString());
    announce();
  });
  refreshers_.emplace_back(
      [field, &hint] { field->setCurrentText(toText(kConvolutionAlgorithmNames.name(hint))); });
  return field;
}

QSpinBox* HintsEditor::newSideField(int64_t& hint, const QString& prefix) {
  QSpinBox* field = newCountBox(1, kLongestEditedSide, hint);
  field->setPrefix(prefix);
  connect(field, &QSpinBox::valueChanged, this, [this, &hint](int side) {
    hint = side;
    announce();
  });
  refreshers_.emplace_back([field, &hint] {
    const QSignalBlocker quiet(field);
    field->setValue(static_cast<int>(hint));
  });
  return field;
}

QDoubleSpinBox* HintsEditor::newRateField(double& hint, const QString& unit) {
  auto* field = new QDoubleSpinBox;
  field->setDecimals(1);
  field->setRange(kLeastEditedRate, kMostEditedRate);
  field->setStepType(QAbstractSpinBox::AdaptiveDecimalStepType);
  field->setSuffix(unit);
  connect(field, &QDoubleSpinBox::valueChanged, this, [this, &hint](double rate) {
    hint = rate;
    announce();
  });
  refreshers_.emplace_back([field, &hint] {
    const QSignalBlocker quiet(field);
    field->setValue(hint);
  });
  return field;
}

QWidget* HintsEditor::newTileField() {
  auto* pair = new QWidget;
  auto* layout = new QHBoxLayout(pair);
  layout->setContentsMargins({});
  layout->setSpacing(3);
  for (const auto& [side, name] : {std::pair(&hints_.tile_size.height, "Tile height"),
                                   std::pair(&hints_.tile_size.width, "Tile width")}) {
    if (!layout->isEmpty()) layout->addWidget(new ThemedLabel("×"));
    QSpinBox* field = newSideField(*side, {});
    field->setObjectName(name);
    field->setAccessibleName(name);
    layout->addWidget(field, 1);
  }
  return pair;
}

QWidget* HintsEditor::newPresetButtons() {
  auto* toFixed = new QPushButton("Fixed rule");
  toFixed->setToolTip("The default hints");
  toMeasured_->setToolTip("Back to the hints that were measured");
  connect(toFixed, &QPushButton::clicked, this, [this] { adopt({}); });
  connect(toMeasured_, &QPushButton::clicked, this, [this] { adopt(measured_); });
  auto* row = new QWidget;
  auto* layout = new QHBoxLayout(row);
  layout->setContentsMargins(0, 2, 0, 2);
  for (QPushButton* button : {toMeasured_, toFixed}) {
    button->setObjectName(button->text());
    layout->addWidget(button);
  }
  return row;
}

void HintsEditor::adopt(const ConvolutionPerformanceHints& hints) {
  hints_ = hints;
  for (const auto& refresh : refreshers_) refresh();
  announce();
}

void HintsEditor::announce() {
  toMeasured_->setEnabled(edited());
  changed();
}

}  // namespace assay::gui
