#include "gui/figures/front_chart.h"

#include <algorithm>
#include <cmath>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

// On a linear axis, a loss of more than this many budgets would flatten the plans that matter.
constexpr double kMostLinearBudgets = 5;

QPointF chartPoint(const PlanPoint& plan) { return {plan.speedup, plan.loss * 100}; }

PlotAxis lossAxis(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  std::vector<double> losses;
  losses.reserve(report.front.size());
  for (const PlanPoint& plan : report.front) losses.push_back(plan.loss);
  if (result.finished) losses.insert(losses.end(), {report.fixed_rule.loss, report.verdict.loss});

  PlotAxis axis{"Loss: " + metricText(result.metric), "%"};
  const double budget = result.criteria.max_accuracy_loss;
  const auto farOut = [budget](double loss) {
    return std::isfinite(loss) && loss > kMostLinearBudgets * budget;
  };
  if (budget > 0 && std::ranges::any_of(losses, farOut)) axis.linearUpTo = budget * 100;
  return axis;
}

}  // namespace

FrontChart::FrontChart(QWidget* parent) : Plot(parent) {
  setAccessibleName("Loss against speed-up");
  setEmptyText("Each plan that the analysis tries appears here.");
  setAnchor({1, 0});  // The fp32 plan.
}

void FrontChart::setResult(const PrecisionResult* result) {
  clearSeries();
  plans_.clear();
  if (result == nullptr) {
    resetZoom();
    return;
  }
  const bool timed = result->cost == CostMeasure::Time;
  setAxes({timed ? "Speed-up over fp32, from measured times"
                 : "Speed-up over fp32, estimated from bit operations",
           "×"},
          lossAxis(*result));

  const QPointF budget(1, result->criteria.max_accuracy_loss * 100);
  addPoints(addSeries(kBudget, "budget", Look::Level), {&budget, 1});
  const PrecisionReport& report = result->report;
  addPlans(kFront, "front", Look::LineAndDots, report.front);
  if (result->finished) {
    addPlans(kFixedRule, "fixed-rule", Look::Markers, {report.fixed_rule});
    addPlans(kChosen, "chosen", Look::Markers, {report.chosen});
    if (report.verdict.held_out_samples > 0) {
      PlanPoint heldOut = report.chosen;
      heldOut.loss = report.verdict.loss;
      heldOut.speedup = report.verdict.speedup;
      addPlans(kHeldOut, "held-out", Look::Markers, {heldOut});
    }
    if (report.oracle) addPlans(kOracle, "oracle", Look::Markers, {*report.oracle});
  }
  redraw();
}

QString FrontChart::detailOf(int series, QPointF point) const {
  const auto distance = [point](const PlanPoint& plan) {
    const double length = (chartPoint(plan) - point).manhattanLength();
    return std::isnan(length) ? std::numeric_limits<double>::infinity() : length;
  };
  const PlanPoint& plan = *std::ranges::min_element(plans_.at(series), {}, distance);
  return ", " + pluralText(std::ssize(plan.int8_nodes), "int8 node");
}

void FrontChart::addPlans(const QString& title, const QString& style, Look look,
                          std::vector<PlanPoint> plans) {
  std::vector<QPointF> points(plans.size());
  std::ranges::transform(plans, points.begin(), chartPoint);
  const int series = addSeries(title, style, look);
  addPoints(series, points);
  plans_[series] = std::move(plans);
}

}  // namespace assay::gui
