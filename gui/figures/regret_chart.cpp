#include "gui/figures/regret_chart.h"

#include <array>

namespace assay::gui {
namespace {

constexpr double kLeastRegretTop = 1.1;  // Keeps an axis when every choice is perfect.
constexpr double kRegretLabelRoom = 1.1;

}  // namespace

RegretChart::RegretChart() {
  setAccessibleName("Running regret");
  setEmptyText("What each way of choosing costs, over the best choice, is drawn here.");
  setAxes({.label = "Problem", .counts = true},
          {.label = "Regret", .unit = "×", .logarithmic = true});
}

void RegretChart::setMoment(const StreamMoment& now, std::span<const StreamMoment> earlier) {
  const auto of = [](double RunningRegret::* way) {
    return [way](const ProblemOutcome& problem) {
      return problem.regret ? (*problem.regret).*way : qQNaN();
    };
  };
  const std::array tracks{Track{"Fixed rule", "rule-regret", of(&RunningRegret::fixed_rule)},
                          Track{"Best single", "single-regret", of(&RunningRegret::best_single)},
                          Track{"Adaptive", "adaptive-regret", of(&RunningRegret::adaptive)}};
  const double top = kRegretLabelRoom * std::max(kLeastRegretTop, setTracks(now, earlier, tracks));
  setFrame({});
  if (now.isStream()) setFrame(QRectF(QPointF(1, 1), QPointF(now.result->planned_problems, top)));
  setAnchor({1, 1});
  redraw();
}

}  // namespace assay::gui
