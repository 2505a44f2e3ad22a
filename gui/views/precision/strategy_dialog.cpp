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

namespace assay::gui {
namespace {

constexpr int kMostOutputRows = 32;
constexpr int kOutputLabelChars = 18;

constexpr Amount kLoss{.most = 100, .step = 0.5, .unit = "%", .scale = 100};
constexpr Amount kSpeedup{.most = 100, .step = 0.1, .unit = "×"};
constexpr Amount kWeight{.most = 100, .step = 0.1};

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
  layOutColumn(this, {{newScroller(parts), 1}, buttons}, kBoardGap, QMargins() + kBoardGap);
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
  PrecisionOptions options = options_;
  std::erase_if(options.output_budgets, [](const auto& budget) { return budget.second < 0; });
  chosen(options);
}

QWidget* StrategyDialog::newCriteria(const GraphSummary& graph) {
  auto* page = new QWidget;
  auto* form = new QFormLayout(page);
  PrecisionCriteria& criteria = options_.criteria;
  addField(*form, "Loss budget", fields_.amount(criteria.max_accuracy_loss, kLoss));
  addField(*form, "Least speed-up", fields_.amount(criteria.min_speedup, kSpeedup));
  Choices<LossMetric> metrics;
  for (const auto& [kind, name] : kLossMetricNames.entries) {
    if (kind == LossMetric::Custom) continue;  // Only Python can give one.
    metrics.emplace_back(kind, metricText(kind));
  }
  addField(*form, "Loss", fields_.choice(options_.metric, metrics),
           "Another kind of loss needs a new analysis");
  addField(
      *form, "Weights",
      fields_.choice(options_.weight_bits, {{0, "Automatic"}, {7, "7 bits"}, {8, "8 bits"}}),
      "Seven bits lose more, but run faster on some CPUs. Automatic tries what the runtime offers");
  if (graph.outputs.size() < 2 || graph.outputs.size() > kMostOutputRows) return page;

  form->addRow(newNote("An output may have a budget of its own."));
  const int room = fontMetrics().horizontalAdvance('0') * kOutputLabelChars;
  Amount ownLoss = kLoss;
  ownLoss.least = -kLoss.step;  // A step below 0 stands for none, which accept() leaves out.
  for (const PortSummary& output : graph.outputs) {
    double& budget = options_.output_budgets.try_emplace(output.name, -1).first->second;
    QDoubleSpinBox* box = fields_.amount(budget, ownLoss);
    box->setSpecialValueText("The same");
    addField(*form, fontMetrics().elidedText(toText(output.name), Qt::ElideLeft, room), box);
  }
  return page;
}

QWidget* StrategyDialog::newStrategy() {
  auto* page = new QWidget;
  auto* form = new QFormLayout(page);
  PrecisionStrategy& strategy = options_.strategy;
  for (const auto& [scheme, name] : kSchemeNames.entries) {
    QDoubleSpinBox* priority = fields_.amount(strategy.priorities[scheme], kWeight);
    priority->setSpecialValueText("Forbidden");
    addField(*form, "Priority of " + toText(name), priority);
  }
  addField(*form, "Performance weight", fields_.amount(strategy.performance_weight, kWeight));
  addField(*form, "Accuracy weight", fields_.amount(strategy.accuracy_weight, kWeight));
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
  const auto addRow = [grid](const QStringList& cells, Tone tone) {
    const int row = grid->isEmpty() ? 0 : grid->rowCount();
    for (int column = 0; column < cells.size(); ++column) {
      grid->addWidget(new ThemedLabel(cells[column], tone), row, column);
    }
    return row;
  };
  const QString usual = schemeText(kFixedRuleScheme);
  const bool sized = scene.isSized();
  addRow({"Operator", "Mostly in", "Mean loss in " + usual,
          (sized ? "Smaller in " : "Speed-up in ") + usual, "Rule"},
         Tone::Muted);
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
    grid->addWidget(newRuleChoice(op), addRow(cells, Tone::Normal), 4);
  }
  if (report && report->verdict.time && !sized) {
    grid->addWidget(newNote("Timed in " + toText(describe_runtime(report->runtime)) + '.'),
                    grid->rowCount(), 0, 1, grid->columnCount());
  }
  grid->setRowStretch(grid->rowCount(), 1);
  return page;
}

// The items are no rule, "sensitive", and then each scheme.
QWidget* StrategyDialog::newRuleChoice(const std::string& op) {
  QComboBox* rule = named(new QComboBox, "Rule for " + toText(op));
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
