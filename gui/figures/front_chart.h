#pragma once

#include <optional>
#include <vector>

#include "experiments/studies/precision/precision_study.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// What the chart has along its horizontal axis: a plan's speed-up, or how many times smaller it
/// is.
struct PlanGain {
  double originalBytes = 0;  ///< 0 for the first.

  double of(const PlanPoint& plan) const;
  double noiseOf(const PlanPoint& plan) const { return originalBytes > 0 ? 0 : plan.speedup_noise; }
  QPointF pointOf(const PlanPoint& plan) const { return {of(plan), plan.loss * 100}; }
};

/// Loss, in percent, against that gain for whole plans. The series' titles are the constants below.
/// A bar through a plan is one standard error of its speed-up, either way.
/// A plan can be picked with a click or the arrow keys, and the budget can be dragged.
class FrontChart : public Plot {
  Q_OBJECT

 public:
  static constexpr auto kFront = "Plans tried";
  static constexpr auto kParetoFront = "Pareto front";
  static constexpr auto kChosen = "Chosen";
  static constexpr auto kHeldOut = "Chosen, held out";
  static constexpr auto kFixedRule = "Fixed rule (all 8-bit)";
  static constexpr auto kRefusedRule = "Fixed rule: refused";
  static constexpr auto kOracle = "Oracle";
  static constexpr auto kBudget = "Budget";

  static constexpr auto kOnShow = "On show";
  static constexpr auto kCompared = "Compared";

  FrontChart();

  static QString titleOf(const PrecisionResult* result);

  /// Takes a finished result or a growing one. Null empties the chart.
  void setResult(const PrecisionResult* result);

  /// Marks the plan that the graph shows in place of the chosen one, and the one it is compared
  /// with.
  void markPlans(std::optional<PlanPoint> onShow, std::optional<PlanPoint> compared);

  /// What the chart says of a plan that beats the chosen one in both speed and loss: why it was not
  /// chosen. Empty if there is none.
  QString objection() const;

 signals:
  /// While the budget is dragged, this is the fastest plan within it.
  void planPicked(const assay::PlanPoint& plan);
  /// The drag has ended. The budget is a share, rounded to two figures.
  void budgetChosen(double budget);

 protected:
  QString detailOf(int series, QPointF point) const override;
  void paintUnderlay(QPainter& painter) const override;
  void clickAt(QPoint pixel) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  struct PlanSeries {
    QString title;
    QString style;
    Look look;
    std::vector<PlanPoint> plans;
  };

  void draw();
  void paintNoise(QPainter& painter) const;
  /// Pixels that a note should leave in sight: the plans, the front's line and the budget's.
  std::vector<QPointF> inkedPixels() const;
  bool isOnBudget(QPoint pixel) const;
  /// Null if no plan is near.
  const PlanPoint* planAt(QPoint pixel) const;
  void press(const QMouseEvent* event);
  void drag(const QMouseEvent* event);
  void release();

  std::vector<PlanSeries> plans_;        ///< The front first.
  std::optional<PlanPoint> dominating_;  ///< The fastest plan that beats the chosen one.
  std::optional<PlanPoint> onShow_;
  std::optional<PlanPoint> compared_;
  PlanGain gain_;
  QRectF extent_;
  double budget_ = 0;
  bool finished_ = false;
  std::optional<double> budgetBeforeDrag_;
};

}  // namespace assay::gui
