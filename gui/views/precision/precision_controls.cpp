#include "gui/views/precision/precision_controls.h"

#include <algorithm>

#include "engine/onnx/dialects/dialect.h"
#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

constexpr auto& kPresets = kCriteriaNames.entries;  // "Custom" follows them in the list.

}  // namespace

PrecisionControls::PrecisionControls() {
  connect(model_, &QPushButton::clicked, this, [this] {
    askForFiles(this, "Open Model", "ONNX models (*.onnx);;All files (*)",
                [this](const QStringList& paths) { modelChosen(paths.front()); });
  });
  samples_->setEnabled(false);
  connect(samples_, &QPushButton::clicked, this, &PrecisionControls::samplesRequested);
  addRuntimes();
  addCriteria();
  cost_->addItem("Measured time", static_cast<int>(CostMeasure::Time));
  cost_->addItem("Bitops (estimate)", static_cast<int>(CostMeasure::Bitops));
  cost_->addItem("File size", static_cast<int>(CostMeasure::Size));

  layOutRow(this,
            {captioned("Model", model_), captioned("Samples", samples_),
             captioned("Runtime", runtime_,
                       "Where the model will run. Plans are made for it, and measured in it"),
             captioned("Criteria", preset_),
             captioned("Loss budget", budget_,
                       "The most loss that a plan may have at the model's outputs"),
             captioned("Cost", cost_,
                       "Minimise the time in the runtime, the file's bytes, or MACs × weight bits "
                       "× activation bits"),
             captioned("Strategy", newButton("More…", [this] { strategyRequested(); }),
                       "The other criteria, the strategy, the runtime's provider and worker, and "
                       "operators' profiles")});
}

PrecisionOptions PrecisionControls::options() const {
  PrecisionOptions options = options_;
  options.model = toPath(model_->path());
  options.samples = toPath(choice_.readablePath());
  options.shapes = choice_.shapes;
  options.images = choice_.images;
  options.sequences = choice_.sequences;

  options.cost = static_cast<CostMeasure>(cost_->currentData().toInt());
  if (options.cost != CostMeasure::Size) options.max_bytes.reset();
  return options;
}

void PrecisionControls::setOptions(const PrecisionOptions& options) {
  const RuntimeOptions runtime = options.runtime.name.empty() ? options_.runtime : options.runtime;
  options_ = options;
  setRuntime(runtime);
  const PrecisionCriteria& criteria = options_.criteria;
  const QSignalBlocker quietPreset(preset_);
  const QSignalBlocker quietBudget(budget_);
  const auto* preset =
      std::ranges::find_if(kPresets, [&](const auto& entry) { return entry.first == criteria; });
  preset_->setCurrentIndex(static_cast<int>(preset - kPresets.begin()));
  budget_->setValue(criteria.max_accuracy_loss * 100);
  cost_->setCurrentIndex(cost_->findData(static_cast<int>(options_.cost)));
}

void PrecisionControls::offerRuntime(const std::string& name) {
  if (options_.runtime.name.empty()) setRuntime({name});
}

void PrecisionControls::setRuntime(const RuntimeOptions& runtime) {
  options_.runtime = runtime;
  if (runtime.name.empty()) return;
  runtimes_[runtime.name] = runtime;
  const QSignalBlocker quiet(runtime_);
  runtime_->setCurrentIndex(runtime_->findData(toText(runtime.name)));
}

void PrecisionControls::setModel(const QString& path) {
  if (path != model_->path()) {
    choice_ = {.path = choice_.path, .images = choice_.images};
    options_.pins.clear();
    options_.pick.clear();
    options_.output_budgets.clear();
  }
  model_->setPath(path);
  samples_->setEnabled(!path.isEmpty());
}

void PrecisionControls::setSamples(const SamplesChoice& choice) {
  choice_ = choice;
  samples_->setPath(choice.path);
}

void PrecisionControls::addRuntimes() {
  runtime_->setPlaceholderText("Looking…");
  for (const Dialect& dialect : dialects()) {
    runtime_->addItem(toText(dialect.title), toText(dialect.runtime));
  }
  connect(runtime_, &QComboBox::currentIndexChanged, this, [this] {
    const std::string name = runtime_->currentData().toString().toStdString();
    setRuntime(runtimes_.contains(name) ? runtimes_.at(name) : RuntimeOptions{name});
  });
}

void PrecisionControls::addCriteria() {
  for (const auto& [criteria, name] : kPresets) {
    preset_->addItem(capitalised(toText(name)));
  }
  preset_->addItem("Custom");
  budget_->setRange(0, 100);
  budget_->setSingleStep(0.5);
  budget_->setSuffix("%");
  budget_->setKeyboardTracking(false);
  setOptions(options_);

  const auto edit = [this](const PrecisionCriteria& criteria) {
    PrecisionOptions edited = options();
    edited.criteria = criteria;
    edited.max_bytes.reset();
    setOptions(edited);
    criteriaEdited();
  };
  connect(preset_, &QComboBox::currentIndexChanged, this, [edit](int index) {
    if (index < std::ssize(kPresets)) edit(kPresets[index].first);
  });
  connect(budget_, &QDoubleSpinBox::valueChanged, this,
          [this, edit](double percent) { edit({percent / 100, options_.criteria.min_speedup}); });
}

PrecisionOptions withRules(PrecisionOptions measured, const PrecisionOptions& rules) {
  measured.criteria = rules.criteria;
  measured.max_bytes = measured.cost == CostMeasure::Size ? rules.max_bytes : std::nullopt;
  measured.pins = rules.pins;
  measured.pick = rules.pick;
  measured.strategy = rules.strategy;
  measured.profiles = rules.profiles;
  measured.output_budgets = rules.output_budgets;
  return measured;
}

}  // namespace assay::gui
