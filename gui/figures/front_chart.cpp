#include "gui/figures/front_chart.h"

#include <qcustomplot.h>

#include <QMetaMethod>
#include <QPainter>
#include <QRect>
#include <QString>
#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/figures/plan_text.h"

namespace assay::gui {
namespace {

constexpr int kCalloutChars = 40;  // About the widest that it may be.
constexpr int kCalloutPadding = 4;
constexpr int kCalloutStep = 8;  // Between the places that are tried.
constexpr double kCalloutRing = 8;

QPointF nearestIn(const QRectF& box, QPointF point) {
  return {std::clamp(point.x(), box.left(), box.right()),
          std::clamp(point.y(), box.top(), box.bottom())};
}

QRectF calloutPlace(QSize size, QPointF target, const QRect& room,
                    std::span<const QPointF> obstacles) {
  QRectF best(room.topLeft(), size);
  std::pair<ptrdiff_t, double> least(std::numeric_limits<ptrdiff_t>::max(), 0);
  for (int top = room.top() + 1; top + size.height() < room.bottom(); top += kCalloutStep) {
    for (int left = room.left() + kCalloutPadding; left + size.width() < room.right();
         left += kCalloutStep) {
      const QRectF box(QPointF(left, top), size);
      const double distance = QLineF(nearestIn(box, target), target).length();
      if (distance < 2 * kCalloutRing) continue;
      const QRectF wider =
          box + QMarginsF(kCalloutRing, kCalloutRing, kCalloutRing, kCalloutRing) * 0.75;
      const std::pair cost(
          std::ranges::count_if(obstacles, [&](QPointF point) { return wider.contains(point); }),
          distance);
      if (cost >= least) continue;
      least = cost;
      best = box;
    }
  }
  return best;
}

/// Rings `target`, and joins it to a box of plain text. The box goes where in `room` it hides the
/// fewest of `obstacles`, and otherwise near the target. All places are in pixels.
void paintCallout(QPainter& painter, const QString& text, QPointF target, const QRect& room,
                  std::span<const QPointF> obstacles, const Theme& theme) {
  constexpr QMargins kPadding(kCalloutPadding + 2, kCalloutPadding, kCalloutPadding + 2,
                              kCalloutPadding);
  const QFontMetrics metrics = painter.fontMetrics();
  const int width = std::min(metrics.horizontalAdvance('0') * kCalloutChars, room.width() * 3 / 4);
  // A pixel more, or a printer's finer metrics might wrap the last word out of the box.
  const QSize size =
      metrics.boundingRect({0, 0, width, room.height()}, Qt::TextWordWrap, text).size() +
      QSize(2, 0);
  const QRectF box = calloutPlace(size.grownBy(kPadding), target, room, obstacles);

  QLineF leader(nearestIn(box, target), target);
  leader.setLength(std::max(leader.length() - kCalloutRing, 0.0));
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(theme.mutedText);
  painter.setBrush(Qt::NoBrush);
  painter.drawEllipse(target, kCalloutRing, kCalloutRing);
  painter.drawLine(leader);
  painter.setBrush(theme.background);
  painter.drawRoundedRect(box, 3, 3);
  painter.setPen(theme.text);
  painter.drawText(box - QMarginsF(kPadding), Qt::TextWordWrap | Qt::TextDontClip, text);
}

// On a linear axis, a loss of more than this many budgets would flatten the plans that matter.
constexpr double kMostLinearBudgets = 5;

constexpr int kPlanReach = 9;  // Pixels from the pointer.
constexpr int kBudgetReach = 6;
constexpr double kNoiseCap = 3;  // Half the height of a bar's ends, in pixels.
constexpr int kLineSamples = 12;

bool dominates(const PlanGain& gain, const PlanPoint& one, const PlanPoint& other) {
  return gain.of(one) >= gain.of(other) && one.loss <= other.loss &&
         (gain.of(one) > gain.of(other) || one.loss < other.loss);
}

PlanGain gainOf(const PrecisionResult& result) {
  if (result.cost != CostMeasure::Size) return {};
  // While the result grows, its first plan is the one that loses least.
  const PrecisionReport& report = result.report;
  return {static_cast<double>(
      report.verdict.original_bytes.value_or(report.front.empty() ? 1 : report.front[0].bytes))};
}

/// Those that no other plan beats in both loss and speed.
std::vector<PlanPoint> paretoFront(const PlanGain& gain, const std::vector<PlanPoint>& plans) {
  std::vector<PlanPoint> front;
  for (const PlanPoint& plan : plans) {
    const auto dominatesIt = [&](const PlanPoint& other) { return dominates(gain, other, plan); };
    if (std::isfinite(plan.loss) && std::ranges::none_of(plans, dominatesIt)) front.push_back(plan);
  }
  return front;
}

std::optional<PlanPoint> fastestDominating(const PlanGain& gain, const PrecisionReport& report) {
  std::optional<PlanPoint> fastest;
  for (const PlanPoint& plan : report.front) {
    if (dominates(gain, plan, report.chosen) && (!fastest || gain.of(plan) > gain.of(*fastest)))
      fastest = plan;
  }
  return fastest;
}

PlotAxis speedupAxis(const PrecisionResult& result) {
  if (result.cost == CostMeasure::Size) return {"Times smaller than the original, estimated", "×"};
  if (result.cost != CostMeasure::Time) {
    return {"Speed-up over the original, estimated from bit operations", "×"};
  }
  const RuntimeIdentity& runtime = result.report.runtime;
  const QString where = runtime.cpu.empty() ? QString() : "\non " + toText(runtime.cpu);
  return {"Speed-up over the original, measured in " + runtimeText(runtime) + where, "×"};
}

/// Holds the original's place, and every bar from end to end.
QRectF frameOf(const PlanGain& gain, const PrecisionReport& report) {
  double least = 1;
  double most = 1;
  const auto hold = [&](const PlanPoint& plan) {
    if (plan.speedup == 0 || !std::isfinite(plan.loss + plan.speedup + plan.speedup_noise)) return;
    least = std::min(least, gain.of(plan) - gain.noiseOf(plan));
    most = std::max(most, gain.of(plan) + gain.noiseOf(plan));
  };
  std::ranges::for_each(report.front, hold);
  hold(report.fixed_rule);
  return {least, 0, most - least, 0};
}

PlotAxis lossAxis(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  std::vector<double> losses;
  losses.reserve(report.front.size());
  for (const PlanPoint& plan : report.front) losses.push_back(plan.loss);
  if (result.finished) losses.insert(losses.end(), {report.fixed_rule.loss, report.verdict.loss});

  PlotAxis axis{"Loss:\n" + metricText(result.metric), "%"};
  const double asked = result.criteria.max_accuracy_loss;
  const double budget = std::isfinite(asked) ? asked : report.verdict.loss;
  const auto farOut = [budget](double loss) {
    return std::isfinite(loss) && loss > kMostLinearBudgets * budget;
  };
  if (budget > 0 && std::ranges::any_of(losses, farOut)) axis.linearUpTo = budget * 100;
  return axis;
}

}  // namespace

double PlanGain::of(const PlanPoint& plan) const {
  return originalBytes > 0 && plan.bytes > 0 ? originalBytes / static_cast<double>(plan.bytes)
                                             : plan.speedup;
}

FrontChart::FrontChart()
    : Plot(titleOf(nullptr), "Each plan that the analysis tries appears here.") {
  connect(&canvas(), &QCustomPlot::mousePress, this, &FrontChart::press);
  connect(&canvas(), &QCustomPlot::mouseMove, this, &FrontChart::drag);
  connect(&canvas(), &QCustomPlot::mouseRelease, this, &FrontChart::release);
}

QString FrontChart::titleOf(const PrecisionResult* result) {
  const bool sized = result != nullptr && result->cost == CostMeasure::Size;
  return sized ? "Loss against size" : "Loss against speed-up";
}

void FrontChart::setResult(const PrecisionResult* result) {
  clearSeries();
  plans_.clear();
  dominating_.reset();
  onShow_.reset();
  compared_.reset();
  budgetBeforeDrag_.reset();
  finished_ = result != nullptr && result->finished;
  if (result == nullptr) return resetZoom();
  gain_ = gainOf(*result);
  setAccessibleName(titleOf(result));
  extent_ = frameOf(gain_, result->report);
  setAxes(speedupAxis(*result), lossAxis(*result));

  budget_ = result->criteria.max_accuracy_loss;
  const PrecisionReport& report = result->report;
  plans_.push_back({kFront, "front", Look::Dots, report.front});
  if (finished_) {
    dominating_ = fastestDominating(gain_, report);
    if (report.fixed_rule.speedup == 0) {
      plans_.push_back({kRefusedRule, "fixed-rule", Look::Markers, {}});
    } else {
      const bool partial =
          result->provenance.options.contains("until") && report.fixed_rule.int8_mac_share < 1;
      plans_.push_back({partial ? "Fixed rule (so far)" : kFixedRule,
                        "fixed-rule",
                        Look::Markers,
                        {report.fixed_rule}});
    }
    plans_.push_back({kChosen, "chosen", Look::Markers, {report.chosen}});
    if (report.verdict.held_out_samples > 0 && report.verdict.is_loss_known) {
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

QString FrontChart::objection() const {
  if (!dominating_) return {};
  const QString start = (gain_.originalBytes > 0 ? toText(format_bytes(dominating_->bytes))
                                                 : speedupText(*dominating_)) +
                        " with no more loss, but not chosen";
  // Results of the first release hold no verdicts.
  return start + (dominating_->verdict.empty() ? "; the result does not say why."
                                               : ": " + toText(dominating_->verdict) + '.');
}

QString FrontChart::detailOf(int series, QPointF point) const {
  if (series > std::ssize(plans_)) return {};
  const auto distance = [this, point](const PlanPoint& plan) {
    const double length = (gain_.pointOf(plan) - point).manhattanLength();
    return std::isnan(length) ? std::numeric_limits<double>::infinity() : length;
  };
  const PlanPoint& plan = *std::ranges::min_element(plans_[series - 1].plans, {}, distance);
  // The read-out has just given the gain itself.
  const QString speed =
      gain_.originalBytes > 0
          ? (plan.speedup_noise > 0 ? ", speed-up " + speedupText(plan) : QString())
          : speedupText(plan).section("×", 1);
  const QString size = plan.bytes > 0 ? ", about " + toText(format_bytes(plan.bytes)) : QString();
  return speed + size + ", " + percentText(plan.int8_mac_share) + " of MACs in 8 bits" +
         (plan.verdict.empty() ? QString() : "\nNot chosen: " + toText(plan.verdict) + '.');
}

void FrontChart::paintUnderlay(QPainter& painter) const {
  paintNoise(painter);
  if (!dominating_ || !isShown(kFront)) return;
  const QRect room = canvas().axisRect()->rect();
  const QPointF target = pixelOf(gain_.pointOf(*dominating_));
  if (!QRectF(room).contains(target)) return;
  painter.setFont(font());
  paintCallout(painter, objection(), target, room, inkedPixels(), Theme(palette()));
}

void FrontChart::paintNoise(QPainter& painter) const {
  const Theme theme(palette());
  for (const PlanSeries& series : plans_) {
    if (!isShown(series.title)) continue;
    painter.setPen(theme.style(series.style).color);
    for (const PlanPoint& plan : series.plans) {
      if (gain_.noiseOf(plan) <= 0 || !std::isfinite(plan.loss + plan.speedup + plan.speedup_noise))
        continue;
      const QPointF reach(gain_.noiseOf(plan), 0);
      const QLineF bar(pixelOf(gain_.pointOf(plan) - reach), pixelOf(gain_.pointOf(plan) + reach));
      painter.drawLine(bar);
      for (const QPointF& end : {bar.p1(), bar.p2()}) {
        painter.drawLine(end - QPointF(0, kNoiseCap), end + QPointF(0, kNoiseCap));
      }
    }
  }
}

std::vector<QPointF> FrontChart::inkedPixels() const {
  std::vector<QPointF> pixels;
  const auto addLine = [&](const QLineF& line) {
    for (int step = 0; step <= kLineSamples; ++step) {
      pixels.push_back(line.pointAt(1.0 * step / kLineSamples));
    }
  };
  for (const PlanSeries& series : plans_) {
    for (const PlanPoint& plan : series.plans) {
      const QPointF reach(gain_.noiseOf(plan), 0);
      addLine({pixelOf(gain_.pointOf(plan) - reach), pixelOf(gain_.pointOf(plan) + reach)});
    }
  }
  const std::vector<QPointF> front = points(kParetoFront);
  for (size_t i = 1; i < front.size(); ++i) addLine({pixelOf(front[i - 1]), pixelOf(front[i])});
  const QRect room = canvas().axisRect()->rect();
  const double level = pixelOf({1, budget_ * 100}).y();
  if (std::isfinite(level)) addLine({QPointF(room.left(), level), QPointF(room.right(), level)});
  return pixels;
}

void FrontChart::keyPressEvent(QKeyEvent* event) {
  const bool right = event->key() == Qt::Key_Right;
  if (!finished_ || (!right && event->key() != Qt::Key_Left)) return Plot::keyPressEvent(event);
  const PlanPoint& chosen = std::ranges::find(plans_, kChosen, &PlanSeries::title)->plans.front();
  const auto ahead = [&, from = gain_.of(onShow_ ? *onShow_ : chosen)](const PlanPoint& plan) {
    return right ? gain_.of(plan) - from : from - gain_.of(plan);
  };
  const PlanPoint* next = nullptr;
  for (const PlanPoint& plan : plans_.front().plans) {
    if (ahead(plan) > 0 && (next == nullptr || ahead(plan) < ahead(*next))) next = &plan;
  }
  if (next != nullptr) planPicked(*next);
}

void FrontChart::draw() {
  clearSeries();
  setFrame(extent_);
  const QPointF budget(1, budget_ * 100);
  if (std::isfinite(budget_)) addSeries(kBudget, "budget", Look::Level, {&budget, 1});
  const auto add = [this](const PlanSeries& series) {
    std::vector<QPointF> points(series.plans.size());
    std::ranges::transform(series.plans, points.begin(),
                           [this](const PlanPoint& plan) { return gain_.pointOf(plan); });
    addSeries(series.title, series.style, series.look, points);
  };
  std::ranges::for_each(plans_, add);
  add({kParetoFront, "front", Look::Line, paretoFront(gain_, plans_.front().plans)});
  if (compared_) add({kCompared, "compared", Look::Markers, {*compared_}});
  // A new row of the legend would move the chart under a drag.
  if (onShow_ && !budgetBeforeDrag_) add({kOnShow, "on-show", Look::Markers, {*onShow_}});
  redraw();
}

bool FrontChart::isOnBudget(QPoint pixel) const {
  // Where nobody would choose a plan for another budget, as in a document, the line stays put.
  if (!isSignalConnected(QMetaMethod::fromSignal(&FrontChart::budgetChosen))) return false;
  return finished_ && std::isfinite(budget_) && isShown(kBudget) &&
         canvas().axisRect()->rect().contains(pixel) &&
         std::abs(pixelOf({1, budget_ * 100}).y() - pixel.y()) <= kBudgetReach;
}

const PlanPoint* FrontChart::planAt(QPoint pixel) const {
  const PlanPoint* nearest = nullptr;
  double reach = kPlanReach;
  for (const PlanSeries& series : plans_) {
    if (!finished_ || !isShown(series.title)) continue;
    for (const PlanPoint& plan : series.plans) {
      const double distance = QLineF(pixelOf(gain_.pointOf(plan)), pixel).length();
      if (std::isnan(distance) || distance > reach) continue;
      reach = distance;
      nearest = &plan;
    }
  }
  return nearest;
}

void FrontChart::press(const QMouseEvent* event) {
  const bool grabs = event->button() == Qt::LeftButton && isOnBudget(event->pos()) &&
                     planAt(event->pos()) == nullptr;
  canvas().setInteraction(QCP::iRangeDrag, !grabs);
  if (grabs) budgetBeforeDrag_ = budget_;
}

void FrontChart::drag(const QMouseEvent* event) {
  if (!budgetBeforeDrag_) {
    canvas().setCursor(planAt(event->pos()) != nullptr ? Qt::PointingHandCursor
                       : isOnBudget(event->pos())      ? Qt::SizeVerCursor
                                                       : Qt::ArrowCursor);
    return;
  }
  holdAxes();
  budget_ =
      QString::number(std::clamp(pointAt(event->pos()).y() / 100, 0.0, 1.0), 'g', 2).toDouble();
  const PlanPoint* fastest = nullptr;
  for (const PlanPoint& plan : plans_.front().plans) {
    const bool within = plan.loss <= budget_ && plan.least_budget <= budget_;
    if (within && (fastest == nullptr || gain_.of(plan) > gain_.of(*fastest))) fastest = &plan;
  }
  draw();
  if (fastest != nullptr) planPicked(*fastest);
}

void FrontChart::release() {
  const std::optional<double> before = std::exchange(budgetBeforeDrag_, std::nullopt);
  if (!before) return;
  draw();
  if (budget_ != *before) budgetChosen(budget_);
}

void FrontChart::clickAt(QPoint pixel) {
  if (const PlanPoint* plan = planAt(pixel)) planPicked(*plan);
}

}  // namespace assay::gui
