#include <fmt/format.h>

#include <algorithm>

#include "experiments/studies/optimize/optimize_file.h"
#include "gui/figures/choice_chart.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/race_chart.h"
#include "gui/figures/regret_chart.h"
#include "gui/figures/score_chart.h"
#include "gui/report/report_parts.h"
#include "gui/report/study_sections.h"

namespace assay::gui {
namespace {

std::string optimizerCell(OptimizationAlgorithm algorithm) {
  return std::string(kOptimizationAlgorithmNames.name(algorithm));
}

ShownTable runsTable(const ProblemOutcome& problem) {
  ShownTable table{{"optimiser", "outcome", ">objective", ">passes", ">time", ">score", "role"}};
  for (const RunSummary& run : problem.runs) {
    QStringList roles;
    if (run.algorithm == problem.chosen) roles << "chosen";
    if (run.algorithm == problem.oracle) roles << "oracle";
    if (run.algorithm == problem.fixed_rule) roles << "fixed rule";
    table.rows.push_back({optimizerTitle(run.algorithm).toStdString(),
                          std::string(kDiagnosisNames.name(run.diagnosis)),
                          fmt::format("{:.7g}", run.objective), format_figure(run.passes),
                          durationText(run.time_ms).toStdString(), fmt::format("{:.3f}", run.score),
                          roles.join(", ").toStdString()});
  }
  return table;
}

ShownTable problemsTable(const OptimizeResult& result) {
  ShownTable table{{"problem", "objective", "chosen", "oracle", "fixed rule"}};
  for (const auto each : kOptimizationAlgorithms)
    table.headings.push_back('>' + optimizerCell(each));
  for (const ProblemOutcome& problem : result.problems) {
    std::vector<std::string>& row = table.rows.emplace_back();
    row = {problem.name, std::string(kObjectiveNames.name(problem.objective)),
           optimizerCell(problem.chosen), problem.oracle ? optimizerCell(*problem.oracle) : "–",
           optimizerCell(problem.fixed_rule)};
    for (const RunSummary& run : problem.runs) {
      row.push_back(run.converged() ? format_figure(std::round(run.passes)) : "–");
    }
    row.resize(table.headings.size());
  }
  return table;
}

void addChoiceMap(Report& report, const StreamMoment& moment) {
  const ChoiceMap* map = moment.map();
  if (map == nullptr) return;
  const OptimizationAlgorithm first = map->choices.front();
  if (std::ranges::count(map->choices, first) == std::ssize(map->choices)) {
    return addNote(report, toText(fmt::format("For a like problem of any other condition number "
                                              "and sparsity, the selector would now choose {}.",
                                              title_of(first))));
  }
  QString caption = "For a like problem of another condition number and sparsity.";
  if (moment.latest()->characteristics.condition_number <= map->condition_numbers.back()) {
    caption += moment.isStream() ? " The ring is the last problem." : " The ring is this one.";
  }
  addChart<ChoiceChart>(report, "What the selector would choose.", caption,
                        [&](ChoiceChart& chart) { chart.setMoment(moment); });
}

void addStreamCharts(Report& report, const StreamMoment& moment) {
  addChart<RegretChart>(report, "Running regret.",
                        "A choice's passes over the best optimiser's, as a geometric mean so far.",
                        [&](RegretChart& chart) { chart.setMoment(moment, {}); });
  addChart<ScoreChart>(
      report, "Scores.",
      "Each optimiser's mean so far. The strips have the one chosen for each problem, and the "
      "best.",
      [&](ScoreChart& chart) { chart.setMoment(moment, {}, ScoreChart::Score::Recorded); });
}

}  // namespace

void addOptimizeSections(Report& report, const Json& json) {
  const auto result = std::make_shared<const OptimizeResult>(optimize_result_from_json(json));
  const StreamMoment moment{result, static_cast<int>(result->problems.size())};
  const ProblemOutcome& last = result->problems.back();
  for (const ProblemOutcome& problem : result->problems) {
    for (const std::string& note : problem.notes)
      addNote(report, toText(problem.name + ": " + note));
  }
  moment.isStream() ? addStreamCharts(report, moment) : addNote(report, toText(last.reasoning));
  addChart<RaceChart>(
      report, moment.isStream() ? "Convergence on the last problem." : "Convergence.",
      toText(fmt::format("{}: {} on {}×{}.", last.name, kObjectiveNames.name(last.objective),
                         last.rows, last.columns)),
      [&](RaceChart& chart) {
        chart.setMoment(moment, {}, 1);
        chart.hideLegend(false);
      });
  addChoiceMap(report, moment);
  if (!moment.isStream()) return addTable(report, "Runs", runsTable(last));
  addTable(report, "Passes on each problem", problemsTable(*result));
  addNote(report, "A dash marks a run that did not converge.");
}

}  // namespace assay::gui
