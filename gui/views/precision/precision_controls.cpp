#include "gui/views/precision/precision_controls.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QDoubleSpinBox>

#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/panel.h"

namespace assay::gui {
namespace {

constexpr auto& kPresets = kCriteriaNames.entries;  // "Custom" follows them in the list.

}  // namespace

PrecisionControls::PrecisionControls()
    : model_(new FileButton("Choose a model…")),
      samples_(new FileButton("Synthetic inputs…")),
      preset_(new QComboBox),
      budget_(new QDoubleSpinBox),
      cost_(new QComboBox) {
  connect(model_, &QPushButton::clicked, this, [this] {
    askForFiles(this, "Open Model", "ONNX models (*.onnx);;All files (*)",
                [this](const QStringList& paths) { modelChosen(paths.front()); });
  });
  samples_->setObjectName("Samples");
  samples_->setEnabled(false);
  connect(samples_, &QPushButton::clicked, this, &PrecisionControls::samplesRequested);
  addCriteria();
  cost_->setObjectName("cost");
  cost_->addItem("Measured time", static_cast<int>(CostMeasure::Time));
  cost_->addItem("Bitops (estimate)", static_cast<int>(CostMeasure::Bitops));
  cost_->setToolTip("Minimise the time on this machine, or MACs × weight bits × activation bits");

  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins({});
  layout->addWidget(captioned("Model", model_));
  layout->addWidget(captioned("Samples", samples_));
  layout->addWidget(captioned("Criteria", preset_));
  layout->addWidget(captioned("Loss budget", budget_));
  layout->addWidget(captioned("Cost", cost_));
}

PrecisionOptions PrecisionControls::options() const {
  PrecisionOptions options;
  options.model = toPath(model_->path());
  options.samples = toPath(choice_.readablePath());
  options.shapes = choice_.shapes;
  options.images = choice_.images;
  options.criteria = criteria_;
  options.cost = static_cast<CostMeasure>(cost_->currentData().toInt());
  return options;
}

void PrecisionControls::setCriteria(const PrecisionCriteria& criteria) {
  criteria_ = criteria;
  const QSignalBlocker quietPreset(preset_);
  const QSignalBlocker quietBudget(budget_);
  const auto* preset =
      std::ranges::find_if(kPresets, [&](const auto& entry) { return entry.first == criteria; });
  preset_->setCurrentIndex(static_cast<int>(preset - kPresets.begin()));
  budget_->setValue(criteria.max_accuracy_loss * 100);
}

void PrecisionControls::setCost(CostMeasure cost) {
  cost_->setCurrentIndex(cost_->findData(static_cast<int>(cost)));
}

void PrecisionControls::setModel(const QString& path) {
  if (path != model_->path()) choice_.shapes.clear();
  model_->setPath(path);
  samples_->setEnabled(!path.isEmpty());
}

void PrecisionControls::setSamples(const SamplesChoice& choice) {
  choice_ = choice;
  samples_->setPath(choice.path);
}

void PrecisionControls::addCriteria() {
  preset_->setObjectName("criteria");
  for (const auto& [criteria, name] : kPresets) {
    preset_->addItem(toText(name.substr(0, 1)).toUpper() + toText(name.substr(1)));
  }
  preset_->addItem("Custom");
  budget_->setRange(0, 100);
  budget_->setSingleStep(0.5);
  budget_->setSuffix("%");
  budget_->setToolTip("The most loss that a plan may have at the model's outputs");
  setCriteria(criteria_);

  connect(preset_, &QComboBox::currentIndexChanged, this, [this](int index) {
    if (index < std::ssize(kPresets)) setCriteria(kPresets[index].first);
  });
  connect(budget_, &QDoubleSpinBox::valueChanged, this, [this](double percent) {
    criteria_ = PrecisionCriteria::Custom{percent / 100};
    preset_->setCurrentIndex(std::ssize(kPresets));
  });
}

}  // namespace assay::gui
