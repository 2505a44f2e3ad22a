#include "gui/views/precision/strategy_dialog.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QScrollArea>
#include <algorithm>
#include <set>

#include "gui/figures/figure_text.h"
#include "gui/figures/plan_text.h"
#include "gui/views/board_parts.h"
#include "gui/views/dialogs.h"
#include "gui/views/panel.h"
#include "gui/views/settings_form.h"

namespace assay::gui {
namespace {

constexpr int kMostOutputRows = 32;
constexpr int kOutputLabelChars = 18;

/// How a number is shown.
struct AmountForm {
  double most;
  double step;
  const char* unit = "";
  double scale = 1;  ///< What is shown, over what is meant.
};

constexpr AmountForm kLossForm{100, 0.5, "%", 100};
constexpr AmountForm kSpeedupForm{100, 0.1, "×"};
constexpr AmountForm kWeightForm{100, 0.1};

QDoubleSpinBox* addAmount(QFormLayout& form, const QString& label, const AmountForm& shown,
                          double value, const std::function<void(double)>& onEdit) {
  auto* box = new QDoubleSpinBox;

  box->setRange(0, shown.most);
  box->setSingleStep(shown.step);
  box->setSuffix(shown.unit);
  box->setValue(value * shown.scale);
  QObject::connect(box, &QDoubleSpinBox::valueChanged, box,
                   [onEdit, scale = shown.scale](double amount) { onEdit(amount / scale); });
  addField(form, label, box);
  return box;
}

}  // namespace

StrategyDialog::StrategyDialog(PrecisionOptions options, const PrecisionScene& scene,
                               QWidget* parent)
    : QDialog(parent), options_(std::move(options)) {
  setWindowTitle("Criteria, Strategy, Runtime and Profiles");
  setAttribute(Qt::WA_DeleteOnClose);
  auto* parts = new QWidget;
  auto* grid = new QGridLayout(parts);
  grid->setContentsMargins({});
  grid->addWidget(new Panel("Criteria", newCriteria(*scene.graph)), 0, 0);
  grid->addWidget(new Panel("Strategy", newStrategy()), 0, 1);
  grid->addWidget(new Panel("Runtime", newRuntime()), 1, 0, 1, 2);
  grid->addWidget(new Panel("Profiles", newProfiles(scene)), 2, 0, 1, 2);
  for (const int column : {0, 1}) grid->setColumnStretch(column, 1);
  grid->setRowStretch(2, 1);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  auto* layout = new QVBoxLayout(this);
  layout->addWidget(newScroller(parts), 1);
  layout->addWidget(buttons);
  resize(fontMetrics().horizontalAdvance('0') * 92, fontMetrics().height() * 42);
  connect(buttons, &QDialogButtonBox::accepted, this, &StrategyDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
}

void StrategyDialog::accept() {
  const auto allowed = [](const auto& entry) { return entry.second > 0; };
  if (std::ranges::none_of(options_.strategy.priorities, allowed)) {
    return showFailure(this, "Every scheme is forbidden.", "Give at least one a priority above 0.");
  }
  QDialog::accept();
  chosen(options_);
}

QWidget* StrategyDialog::newCriteria(const GraphSummary& graph) {
  auto* page = new QWidget;
  auto* form = new QFormLayout(page);
  PrecisionCriteria& criteria = options_.criteria;
  addAmount(*form, "Loss budget", kLossForm, criteria.max_accuracy_loss,
            [&criteria](double loss) { criteria.max_accuracy_loss = loss; });
  addAmount(*form, "Least speed-up", kSpeedupForm, criteria.min_speedup,
            [&criteria](double ratio) { criteria.min_speedup = ratio; });
  auto* metric = new QComboBox;

  metric->setToolTip("Another kind of loss needs a new analysis");
  for (const auto& [kind, name] : kLossMetricNames.entries) {
    if (kind == LossMetric::Custom) continue;  // Only Python can give one.
    metric->addItem(metricText(kind), static_cast<int>(kind));
  }
  metric->setCurrentIndex(metric->findData(static_cast<int>(options_.metric)));
  connect(metric, &QComboBox::currentIndexChanged, this, [this, metric] {
    options_.metric = static_cast<LossMetric>(metric->currentData().toInt());
  });
  addField(*form, "Loss", metric);
  auto* bits = new QComboBox;

  bits->setToolTip(
      "Seven bits lose more, but run faster on some CPUs. Automatic tries what the runtime offers");
  bits->addItem("Automatic", 0);
  for (const int count : {7, 8}) bits->addItem(QString("%1 bits").arg(count), count);
  bits->setCurrentIndex(bits->findData(options_.weight_bits));
  connect(bits, &QComboBox::currentIndexChanged, this,
          [this, bits] { options_.weight_bits = bits->currentData().toInt(); });
  addField(*form, "Weights", bits);
  if (graph.outputs.size() < 2 || graph.outputs.size() > kMostOutputRows) return page;

  form->addRow(newNote("An output may have a budget of its own."));
  const int room = fontMetrics().horizontalAdvance('0') * kOutputLabelChars;
  for (const PortSummary& output : graph.outputs) {
    const std::string& name = output.name;
    auto& budgets = options_.output_budgets;
    const auto edit = [&budgets, name](double loss) {
      budgets[name] = loss;
      if (loss < 0) budgets.erase(name);
    };
    const bool own = budgets.contains(name);
    QDoubleSpinBox* box =
        addAmount(*form, fontMetrics().elidedText(toText(name), Qt::ElideLeft, room), kLossForm,
                  own ? budgets.at(name) : 0, edit);
    box->setMinimum(-kLossForm.step);
    box->setSpecialValueText("The same");
    if (!own) box->setValue(box->minimum());
  }
  return page;
}

QWidget* StrategyDialog::newStrategy() {
  auto* page = new QWidget;
  auto* form = new QFormLayout(page);
  PrecisionStrategy& strategy = options_.strategy;
  for (const auto& [scheme, name] : kSchemeNames.entries) {
    double& priority = strategy.priorities[scheme];
    addAmount(*form, "Priority of " + toText(name), kWeightForm, priority,
              [&priority](double amount) { priority = amount; })
        ->setSpecialValueText("Forbidden");
  }
  addAmount(*form, "Performance weight", kWeightForm, strategy.performance_weight,
            [&strategy](double weight) { strategy.performance_weight = weight; });
  addAmount(*form, "Accuracy weight", kWeightForm, strategy.accuracy_weight,
            [&strategy](double weight) { strategy.accuracy_weight = weight; });
  form->addRow(
      newNote("Priorities break ties within timing noise. The weights decide how "
              "much of the budget a small gain may spend."));
  return page;
}

QWidget* StrategyDialog::newRuntime() {
  auto* page = new QWidget;
  auto* form = new QFormLayout(page);
  RuntimeOptions& runtime = options_.runtime;
  if (runtime.name.empty() || isOwnRuntime(runtime.name)) {
    form->addRow(
        newNote("Choose a runtime other than Assay's own to set its provider and its worker."));
    return page;
  }
  const auto addText = [form](const QString& label, std::string& value, const QString& usual) {
    auto* field = new QLineEdit(toText(value));

    field->setPlaceholderText(usual);
    connect(field, &QLineEdit::textChanged, field,
            [&value](const QString& text) { value = text.trimmed().toStdString(); });
    addField(*form, label, field);
  };
  const QString title = toText(runtime_title({runtime.name}));
  addText("Provider", runtime.provider,
          "The CPU; or name one of " + title + "'s providers or devices");
  addText("Worker", runtime.worker, "Assay's own; or a shell command that starts one, as over ssh");
  return page;
}

QWidget* StrategyDialog::newProfiles(const PrecisionScene& scene) {
  auto* page = new QWidget;
  auto* grid = new QGridLayout(page);
  const auto addRow = [grid](const QStringList& cells, ThemedLabel::Tone tone) {
    const int row = grid->isEmpty() ? 0 : grid->rowCount();
    for (int column = 0; column < cells.size(); ++column) {
      grid->addWidget(new ThemedLabel(cells[column], tone), row, column);
    }
    return row;
  };
  const QString usual = schemeText(kFixedRuleScheme);
  addRow({"Operator", "Mostly in", "Mean loss in " + usual, "Speed-up in " + usual, "Rule"},
         ThemedLabel::Tone::Muted);
  std::set<std::string> operators;
  for (const NodeSummary& node : scene.graph->nodes) {
    if (node.is_layer()) operators.insert(node.op);
  }
  const auto report = scene.report();
  for (const std::string& op : operators) {
    QStringList cells{toText(op), "–", "–", "–"};
    if (report && report->operation_profiles.contains(op)) {
      const PrecisionProfile& measured = report->operation_profiles.at(op);
      cells = {toText(op), toText(kSchemeNames.name(measured.recommended_scheme)),
               percentText(measured.accuracy_impact), ratioText(measured.performance_gain)};
    }
    grid->addWidget(newRuleChoice(op), addRow(cells, ThemedLabel::Tone::Normal), 4);
  }
  if (report && report->verdict.time) {
    grid->addWidget(newNote("Timed in " + toText(describe_runtime(report->runtime)) + '.'),
                    grid->rowCount(), 0, 1, grid->columnCount());
  }
  grid->setRowStretch(grid->rowCount(), 1);
  return page;
}

// The items are no rule, "sensitive", and then each scheme.
QWidget* StrategyDialog::newRuleChoice(const std::string& op) {
  auto* rule = new QComboBox;
  rule->setObjectName("Rule for " + toText(op));
  rule->setAccessibleName(rule->objectName());
  rule->addItems({"None", "Sensitive: keep in " + schemeText(kOriginalScheme)});
  for (const auto& [scheme, name] : kSchemeNames.entries) {
    rule->addItem("Prefer " + toText(name), static_cast<int>(scheme));
  }
  auto& profiles = options_.profiles;
  if (const auto set = profiles.find(op); set != profiles.end()) {
    rule->setCurrentIndex(set->second.quantization_sensitive
                              ? 1
                              : rule->findData(static_cast<int>(set->second.recommended_scheme)));
  }
  connect(rule, &QComboBox::currentIndexChanged, this, [&profiles, rule, op](int index) {
    profiles[op] = {.recommended_scheme = static_cast<Scheme>(rule->currentData().toInt()),
                    .quantization_sensitive = index == 1};
    if (index == 0) profiles.erase(op);
  });
  return rule;
}

}  // namespace assay::gui
