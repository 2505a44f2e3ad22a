#include "gui/figures/front_chart.h"

#include <qcustomplot.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

// On a linear axis, a loss of more than this many budgets would flatten the plans that matter.
constexpr double kMostLinearBudgets = 5;

constexpr int kPlanReach = 9;  // Pixels from the pointer.
constexpr int kBudgetReach = 6;

QPointF chartPoint(const PlanPoint& plan) { return {plan.speedup, plan.loss * 100}; }

/// Those that no other plan beats in both loss and speed.
std::vector<PlanPoint> unbeatenPlans(const std::vector<PlanPoint>& plans) {
  std::vector<PlanPoint> unbeaten;
  for (const PlanPoint& plan : plans) {
    const auto beats = [&](const PlanPoint& other) {
      return other.speedup >= plan.speedup && other.loss <= plan.loss &&
             (other.speedup > plan.speedup || other.loss < plan.loss);
    };
    if (std::isfinite(plan.loss) && std::ranges::none_of(plans, beats)) unbeaten.push_back(plan);
  }
  return unbeaten;
}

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
  connect(&canvas(), &QCustomPlot::mousePress, this,
          [this](const QMouseEvent* event) { press(*event); });
  connect(&canvas(), &QCustomPlot::mouseMove, this,
          [this](const QMouseEvent* event) { drag(*event); });
  connect(&canvas(), &QCustomPlot::mouseRelease, this,
          [this](const QMouseEvent* event) { release(*event); });
}

void FrontChart::setResult(const PrecisionResult* result) {
  clearSeries();
  plans_.clear();
  onShow_.reset();
  compared_.reset();
  budgetBeforeDrag_.reset();
  finished_ = result != nullptr && result->finished;
  if (result == nullptr) {
    resetZoom();
    return;
  }
  const bool timed = result->cost == CostMeasure::Time;
  setAxes({timed ? "Speed-up over fp32, from measured times"
                 : "Speed-up over fp32, estimated from bit operations",
           "×"},
          lossAxis(*result));

  budget_ = result->criteria.max_accuracy_loss;
  const PrecisionReport& report = result->report;
  plans_.push_back({kFront, "front", Look::Dots, report.front});
  if (finished_) {
    plans_.push_back({kFixedRule, "fixed-rule", Look::Markers, {report.fixed_rule}});
    plans_.push_back({kChosen, "chosen", Look::Markers, {report.chosen}});
    if (report.verdict.held_out_samples > 0) {
      PlanPoint heldOut = report.chosen;
      heldOut.loss = report.verdict.loss;
      heldOut.speedup = report.verdict.speedup;
      plans_.push_back({kHeldOut, "held-out", Look::Markers, {heldOut}});
    }
    if (report.oracle) plans_.push_back({kOracle, "oracle", Look::Markers, {*report.oracle}});
  }
  draw();
}

void FrontChart::markPlans(std::optional<PlanPoint> onShow, std::optional<PlanPoint> compared) {
  onShow_ = std::move(onShow);
  compared_ = std::move(compared);
  if (!plans_.empty()) draw();
}

QString FrontChart::detailOf(int series, QPointF point) const {
  if (series > std::ssize(plans_)) return {};
  const auto distance = [point](const PlanPoint& plan) {
    const double length = (chartPoint(plan) - point).manhattanLength();
    return std::isnan(length) ? std::numeric_limits<double>::infinity() : length;
  };
  const PlanPoint& plan = *std::ranges::min_element(plans_[series - 1].plans, {}, distance);
  return ", " + percentText(plan.int8_mac_share) + " of MACs in int8";
}

void FrontChart::keyPressEvent(QKeyEvent* event) {
  const bool right = event->key() == Qt::Key_Right;
  if (!finished_ || (!right && event->key() != Qt::Key_Left)) return Plot::keyPressEvent(event);
  const PlanPoint& chosen = std::ranges::find(plans_, kChosen, &PlanSeries::title)->plans.front();
  const auto ahead = [&, from = (onShow_ ? *onShow_ : chosen).speedup](const PlanPoint& plan) {
    return right ? plan.speedup - from : from - plan.speedup;
  };
  const PlanPoint* next = nullptr;
  for (const PlanPoint& plan : plans_.front().plans) {
    if (ahead(plan) > 0 && (next == nullptr || ahead(plan) < ahead(*next))) next = &plan;
  }
  if (next != nullptr) planPicked(*next);
}

void FrontChart::draw() {
  clearSeries();
  const QPointF budget(1, budget_ * 100);
  addPoints(addSeries(kBudget, "budget", Look::Level), {&budget, 1});
  const auto add = [this](const PlanSeries& series) {
    std::vector<QPointF> points(series.plans.size());
    std::ranges::transform(series.plans, points.begin(), chartPoint);
    addPoints(addSeries(series.title, series.style, series.look), points);
  };
  std::ranges::for_each(plans_, add);
  add({kBest, "front", Look::Line, unbeatenPlans(plans_.front().plans)});
  if (compared_) add({kCompared, "compared", Look::Markers, {*compared_}});
  // A new row of the legend would move the chart under a drag.
  if (onShow_ && !budgetBeforeDrag_) add({kOnShow, "on-show", Look::Markers, {*onShow_}});
  redraw();
}

bool FrontChart::isOnBudget(QPoint pixel) const {
  return finished_ && isShown(kBudget) && canvas().axisRect()->rect().contains(pixel) &&
         std::abs(pixelOf({1, budget_ * 100}).y() - pixel.y()) <= kBudgetReach;
}

const PlanPoint* FrontChart::planAt(QPoint pixel) const {
  const PlanPoint* nearest = nullptr;
  double reach = kPlanReach;
  for (const PlanSeries& series : plans_) {
    if (!finished_ || !isShown(series.title)) continue;
    for (const PlanPoint& plan : series.plans) {
      const double distance = QLineF(pixelOf(chartPoint(plan)), pixel).length();
      if (std::isnan(distance) || distance > reach) continue;
      reach = distance;
      nearest = &plan;
    }
  }
  return nearest;
}

void FrontChart::press(const QMouseEvent& event) {
  pressed_ = event.pos();
  const bool grabs =
      event.button() == Qt::LeftButton && isOnBudget(pressed_) && planAt(pressed_) == nullptr;
  canvas().setInteraction(QCP::iRangeDrag, !grabs);
  if (grabs) budgetBeforeDrag_ = budget_;
}

void FrontChart::drag(const QMouseEvent& event) {
  if (!budgetBeforeDrag_) {
    canvas().setCursor(planAt(event.pos()) != nullptr ? Qt::PointingHandCursor
                       : isOnBudget(event.pos())      ? Qt::SizeVerCursor
                                                      : Qt::ArrowCursor);
    return;
  }
  holdAxes();
  budget_ =
      QString::number(std::clamp(pointAt(event.pos()).y() / 100, 0.0, 1.0), 'g', 2).toDouble();
  const PlanPoint* fastest = nullptr;
  for (const PlanPoint& plan : plans_.front().plans) {
    const bool within = plan.loss <= budget_ && plan.least_budget <= budget_;
    if (within && (fastest == nullptr || plan.speedup > fastest->speedup)) fastest = &plan;
  }
  draw();
  if (fastest != nullptr) planPicked(*fastest);
}

void FrontChart::release(const QMouseEvent& event) {
  if (const std::optional<double> before = std::exchange(budgetBeforeDrag_, std::nullopt)) {
    draw();
    if (budget_ != *before) budgetChosen(budget_);
    return;
  }
  const bool clicked =
      event.button() == Qt::LeftButton &&
      (event.pos() - pressed_).manhattanLength() < QApplication::startDragDistance();
  if (const PlanPoint* plan = planAt(pressed_); clicked && plan != nullptr) planPicked(*plan);
}

}  // namespace assay::gui
