#include "experiments/studies/optimize/optimize_file.h"

namespace assay {

Table to_table(const OptimizeResult& result) {
  Table table{{"problem",
               "name",
               "objective_kind",
               "rows",
               "columns",
               "batch",
               "condition_number",
               "sparsity",
               "algorithm",
               "chosen",
               "fixed_rule",
               "oracle",
               "diagnosis",
               "objective",
               "passes",
               "time_ms",
               "score",
               "expected_score",
               "algorithm_score",
               "fixed_rule_regret",
               "best_single_regret",
               "adaptive_regret"},
              {}};
  const auto number = [](auto value) { return Table::Cell(static_cast<double>(value)); };
  const auto text = [](std::string_view value) { return Table::Cell(std::string(value)); };
  for (size_t index = 0; index < result.problems.size(); ++index) {
    const ProblemOutcome& problem = result.problems[index];
    const auto regret = [&](double RunningRegret::* field) {
      return problem.regret ? number((*problem.regret).*field) : Table::Cell();
    };
    for (const RunSummary& run : problem.runs) {
      table.rows.push_back(
          {number(index),
           text(problem.name),
           text(kObjectiveNames.name(problem.objective)),
           number(problem.rows),
           number(problem.columns),
           number(problem.batch),
           number(problem.characteristics.condition_number),
           number(problem.characteristics.sparsity),
           text(kOptimizationAlgorithmNames.name(run.algorithm)),
           number(run.algorithm == problem.chosen),
           number(run.algorithm == problem.fixed_rule),
           problem.regret ? number(run.algorithm == problem.oracle) : Table::Cell(),
           text(kDiagnosisNames.name(run.diagnosis)),
           number(run.objective),
           number(run.passes),
           number(run.time_ms),
           number(run.score),
           number(problem.expected_scores[index_of(run.algorithm)]),
           number(problem.scores[index_of(run.algorithm)]),
           regret(&RunningRegret::fixed_rule),
           regret(&RunningRegret::best_single),
           regret(&RunningRegret::adaptive)});
    }
  }
  return table;
}

}  // namespace assay
