#pragma once

#include <map>
#include <vector>

#include "experiments/studies/precision/precision_study.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// Loss, in percent, against speed-up for whole plans. The series' titles are the constants below.
class FrontChart : public Plot {
 public:
  static constexpr auto kFront = "Plans tried";
  static constexpr auto kChosen = "Chosen";
  static constexpr auto kHeldOut = "Chosen, held out";
  static constexpr auto kFixedRule = "Fixed rule (all int8)";
  static constexpr auto kOracle = "Oracle";
  static constexpr auto kBudget = "Budget";

  explicit FrontChart(QWidget* parent = nullptr);

  /// Takes a finished result or a growing one. Null empties the chart.
  void setResult(const PrecisionResult* result);

 protected:
  QString detailOf(int series, QPointF point) const override;

 private:
  void addPlans(const QString& title, const QString& style, Look look,
                std::vector<PlanPoint> plans);

  std::map<int, std::vector<PlanPoint>> plans_;  ///< By series.
};

}  // namespace assay::gui
