#include <fmt/ranges.h>
#include <algorithm>

#include "experiments/document/format.h"
#include "experiments/studies/optimize/optimize_study.h"

namespace assay {
namespace {

void add_run_measures(Document& document, const RunSummary& run, const std::string& item) {
  document.add_measure("passes", run.passes, item);
  document.add_measure("objective", run.objective, item);
  document.add_measure("time_ms", run.time_ms, item);
  document.add_measure("converged", run.converged(), item);
}

void add_optimize_measures(Document& document, const OptimizeResult& result) {
  const ProblemOutcome& last = result.problems.back();
  if (result.problems.size() == 1) {
    const RunSummary& chosen = *std::ranges::find(last.runs, last.chosen, &RunSummary::algorithm);
    document.finding =
        fmt::format("The chosen optimiser is {}. {}", title_of(last.chosen), chosen.finding);
    if (last.oracle) {
      document.finding += fmt::format(" Of all {}, {} took the fewest passes.", last.runs.size(),
                                      title_of(*last.oracle));
    }
    add_run_measures(document, chosen, "");
    for (const RunSummary& run : last.runs)
      add_run_measures(document, run, format_word(run.algorithm));
  }
  if (!last.regret) return;
  document.add_measure("regret", last.regret->adaptive);
  document.add_measure("fixed_rule_regret", last.regret->fixed_rule);
  if (result.problems.size() == 1) return;
  document.add_measure("best_single_regret", last.regret->best_single);
  document.finding = fmt::format(
      "Over {} problems, the selector's choices took {:.2f}× the passes of the best optimiser for "
      "each (geometric mean). The fixed rule's took {:.2f}×, and always using {}, the best single "
      "optimiser in hindsight, {:.2f}×.",
      result.problems.size(), last.regret->adaptive, last.regret->fixed_rule,
      title_of(last.regret->best_algorithm), last.regret->best_single);
}

std::string describe_problem(const ProblemOutcome& problem) {
  return fmt::format("{}: {} on {}×{}, lambda {:g}{}.", problem.name,
                     format_word(problem.objective), problem.rows, problem.columns, problem.lambda,
                     problem.batch > 0 ? fmt::format(", batches of {}", problem.batch) : "");
}

std::vector<Chart> optimize_charts(const OptimizeResult& result) {
  const ProblemOutcome& last = result.problems.back();
  Chart race{"Convergence.", describe_problem(last), {"passes", true}, {"error", true}};
  for (const RunSummary& run : last.runs) {
    Chart::Series& series = race.series.emplace_back(format_word(run.algorithm));
    for (const CurvePoint& point : run.curve) series.points.emplace_back(point.passes, point.error);
  }
  if (result.problems.size() == 1) return {race};
  Chart regret{"Running regret.",
               "A choice's passes over the best optimiser's, as a geometric mean so far.",
               {"problems"},
               {"regret"},
               {{"selector"}, {"fixed rule"}, {"best single"}}};
  double seen = 0;
  for (const ProblemOutcome& problem : result.problems) {
    const RunningRegret so_far = problem.regret.value_or(RunningRegret());
    regret.series[0].points.emplace_back(++seen, so_far.adaptive);
    regret.series[1].points.emplace_back(seen, so_far.fixed_rule);
    regret.series[2].points.emplace_back(seen, so_far.best_single);
  }
  return {regret, race};
}

Table runs_table(const ProblemOutcome& problem) {
  Table table{{"optimiser", "outcome", ">objective", ">passes", ">time", ">score", "role"}};
  for (const RunSummary& run : problem.runs) {
    Words roles;
    if (run.algorithm == problem.chosen) roles.emplace_back("chosen");
    if (run.algorithm == problem.oracle) roles.emplace_back("oracle");
    if (run.algorithm == problem.fixed_rule) roles.emplace_back("fixed rule");
    table.add({format_word(run.algorithm), format_word(run.diagnosis),
               fmt::format("{:.10g}", run.objective), format_number(run.passes),
               format_time(run.time_ms), fmt::format("{:.3f}", run.score),
               fmt::to_string(fmt::join(roles, ", "))});
  }
  return table;
}

void add_problems(Document& document, const OptimizeResult& result) {
  Table scores{{"optimiser", ">chosen", ">best", ">score"}};
  Table table{{"problem", "objective", "chosen", "oracle", "fixed rule", ">regret so far"}};
  for (const auto each : kOptimizationAlgorithms) {
    table.headings.push_back('>' + format_word(each));
    scores.add({format_word(each),
                std::ranges::count(result.problems, each, &ProblemOutcome::chosen),
                std::ranges::count(result.problems, std::optional(each), &ProblemOutcome::oracle),
                fmt::format("{:.3f}", result.problems.back().scores[index_of(each)])});
  }
  document.add_table("How often each optimiser was chosen, and was the best", std::move(scores));
  if (document.is_brief()) return;
  for (const ProblemOutcome& problem : result.problems) {
    Table::Row row{problem.name,
                   format_word(problem.objective),
                   format_word(problem.chosen),
                   problem.oracle ? format_word(*problem.oracle) : "–",
                   format_word(problem.fixed_rule),
                   problem.regret ? format_ratio(problem.regret->adaptive) : ""};
    for (const RunSummary& run : problem.runs)
      row.emplace_back(run.converged() ? format_number(std::round(run.passes)) : "–");
    table.add(std::move(row));
  }
  document.add_table("Passes on each problem", std::move(table));
  document.add_note("A dash marks a run that did not converge.");
}

// A row for each run of each problem.
Table optimize_data(const OptimizeResult& result) {
  Table table{{"problem", "name", "objective_kind", "rows", "columns", "batch", "condition_number",
               "sparsity"}};
  Words& headings = table.headings;
  headings.insert(headings.end(), {"algorithm", "chosen", "fixed_rule", "oracle", "diagnosis",
                                   "objective", "passes", "time_ms"});
  headings.insert(headings.end(), {"score", "expected_score", "algorithm_score",
                                   "fixed_rule_regret", "best_single_regret", "adaptive_regret"});
  for (const ProblemOutcome& problem : result.problems) {
    const auto& regret = problem.regret;
    for (const RunSummary& run : problem.runs) {
      const size_t index = index_of(run.algorithm);
      Table::Row row{&problem - result.problems.data(),
                     problem.name,
                     format_word(problem.objective),
                     problem.rows,
                     problem.columns,
                     problem.batch,
                     problem.characteristics.condition_number,
                     problem.characteristics.sparsity};
      row.insert(row.end(), {format_word(run.algorithm), run.algorithm == problem.chosen,
                             run.algorithm == problem.fixed_rule,
                             regret ? Cell(run.algorithm == problem.oracle) : Cell(),
                             format_word(run.diagnosis), run.objective, run.passes, run.time_ms,
                             run.score, problem.expected_scores[index], problem.scores[index]});
      if (regret)
        row.insert(row.end(), {regret->fixed_rule, regret->best_single, regret->adaptive});
      table.add(std::move(row));
    }
  }
  return table;
}

}  // namespace

void describe(Document& document, const OptimizeResult& result) {
  const ProblemOutcome& last = result.problems.back();
  document.title = result.provenance.options.contains("stream") ? "Optimisers: a generated stream"
                                                                : "Optimisers";
  add_optimize_measures(document, result);
  for (const ProblemOutcome& problem : result.problems) {
    for (const std::string& note : problem.notes) document.add_note(problem.name + ": " + note);
  }
  if (result.problems.size() == 1) {
    document.add_paragraph(fmt::format("{} {} Analysis and choice took {}.", describe_problem(last),
                                       last.reasoning, format_time(last.analysis_ms)));
  }
  document.add_figures("optimize", optimize_charts(result));
  result.problems.size() == 1 ? document.add_table("Runs", runs_table(last))
                              : add_problems(document, result);
  if (document.is_brief()) return;
  document.data = optimize_data(result);
  if (result.maps.empty()) return;
  const std::vector<OptimizationAlgorithm>& choices = result.maps.back().choices;
  if (std::ranges::count(choices, choices.front()) < std::ssize(choices)) return;
  document.add_note(
      fmt::format("For a like problem of any other condition number and sparsity, the selector "
                  "would now choose {}.",
                  title_of(choices.front())));
}

}  // namespace assay
