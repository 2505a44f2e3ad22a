#include "gui/views/optimize/optimize_text.h"

#include <algorithm>
#include <cmath>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

QString objectiveText(const ProblemOutcome& problem) {
  return toText(kObjectiveNames.name(problem.objective)).replace('-', ' ');
}

HeadlineText streamHeadline(const StreamMoment& moment) {
  const ProblemOutcome* problem = moment.latest();
  const bool known = problem != nullptr && problem->regret;
  const RunningRegret regret = known ? *problem->regret : RunningRegret{};
  const auto shown = [known](double value) { return known ? ratioText(value) : "–"; };
  const bool leads = known && regret.adaptive < std::min(regret.fixed_rule, regret.best_single);
  return {{{shown(regret.adaptive), "adaptive selector's regret",
            leads ? ThemedLabel::Tone::Good : ThemedLabel::Tone::Normal},
           {shown(regret.best_single),
            known ? "best single: " + optimizerText(regret.best_algorithm) : "best single"},
           {shown(regret.fixed_rule), "fixed rule"},
           {QString("%1 of %2").arg(moment.played).arg(moment.result->planned_problems),
            "problems played"}},
          "Regret is a choice's passes over the best optimiser's, as a geometric mean so far. "
          "The selector learns only from the runs it chose."};
}

HeadlineText problemHeadline(const ProblemOutcome& problem, const Provenance& provenance) {
  const RunSummary& run = *std::ranges::find(problem.runs, problem.chosen, &RunSummary::algorithm);
  HeadlineText text{{{optimizerTitle(problem.chosen), "chosen"},
                     {outcomeText(run), "in " + durationText(run.time_ms),
                      run.converged() ? ThemedLabel::Tone::Good : ThemedLabel::Tone::Bad},
                     {QString::number(run.objective, 'g', 7), "objective reached"}},
                    toText(problem.name) + ": " + toText(run.finding),
                    machineText(provenance)};
  if (problem.regret) text.figures.push_back({ratioText(problem.regret->adaptive), "regret"});
  return text;
}

}  // namespace

HeadlineText headlineOf(const StreamMoment& moment) {
  if (moment.isStream()) return streamHeadline(moment);
  if (moment.latest() != nullptr) {
    return problemHeadline(*moment.latest(), moment.result->provenance);
  }
  return {{{"–", "no result yet"}}, "Choose a stream or a matrix file, and run it."};
}

QString problemText(const ProblemOutcome& problem) {
  const QString text =
      QString("%1×%2 ").arg(problem.rows).arg(problem.columns) + objectiveText(problem);
  return problem.batch == 0 ? text : text + QString(", batches of %1").arg(problem.batch);
}

QString characteristicsText(const ProblemOutcome& problem) {
  const TensorCharacteristics& found = problem.characteristics;
  return QString("%1\nCondition %2 · sparsity %3\nPrecision %4 · layout %5 · %6 flops a pass")
      .arg(problemText(problem), conditionText(found), percentText(found.sparsity),
           QString::number(found.numerical_precision, 'f', 2),
           numberText(found.memory_layout_score), countText(found.computational_complexity));
}

QString runText(const OptimizeResult& result) {
  const ProblemOutcome& first = result.problems.front();
  const ProblemOutcome& last = result.problems.back();
  if (result.problems.size() == 1) return toText(first.name) + ", " + problemText(first);
  QString text = pluralText(std::ssize(result.problems), "problem") + ", " + objectiveText(first);
  if (last.objective != first.objective) text += " then " + objectiveText(last);
  return last.regret ? text + ": " + ratioText(last.regret->adaptive) : text;
}

}  // namespace assay::gui
