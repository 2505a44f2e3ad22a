#include "gui/views/precision/precision_controls.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QMenu>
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
      samples_(new FileButton("None (synthetic inputs)")),
      preset_(new QComboBox),
      budget_(new QDoubleSpinBox),
      cost_(new QComboBox) {
  connect(model_, &QPushButton::clicked, this, [this] {
    askForFiles(this, "Open Model", "ONNX models (*.onnx);;All files (*)",
                [this](const QStringList& paths) { modelChosen(paths.front()); });
  });
  addSamplesMenu();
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
  return {.model = toPath(model_->path()),
          .samples = toPath(samples_->path()),
          .criteria = criteria_,
          .cost = static_cast<CostMeasure>(cost_->currentData().toInt())};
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

void PrecisionControls::addSamplesMenu() {
  const auto choose = [this](const QStringList& paths) { setSamples(paths.front()); };
  auto* menu = new QMenu(this);
  menu->addAction("File…", this, [this, choose] {
    askForFiles(this, "Open Samples", "NumPy arrays (*.npz *.npy)", choose);
  });
  menu->addAction("Folder…", this, [this, choose] { askForFolder(this, "Open Samples", choose); });
  menu->addAction("None (synthetic inputs)", this, [this] { setSamples({}); });
  samples_->setMenu(menu);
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
