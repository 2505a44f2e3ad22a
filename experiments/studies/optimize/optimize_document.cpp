#include <fmt/ranges.h>
#include <algorithm>

#include "engine/core/transformed.h"
#include "engine/quantize/weight_rounding.h"
#include "experiments/document/format.h"
#include "experiments/studies/analyze/analyze_study.h"
#include "experiments/studies/optimize/optimize_regret.h"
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
      if (const double regret = regret_of(last, last.chosen); regret > 1) {
        document.finding += fmt::format(" The choice cost {} as many.", format_ratio(regret));
      }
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

bool is_of_layers(std::span<const ProblemOutcome> problems) {
  return std::ranges::all_of(problems, [](const auto& each) { return each.layer.has_value(); });
}

// Below 1 if the fit helps.
double error_ratio(const ProblemOutcome& problem) {
  const LayerFit& fit = *problem.layer;
  return fit.error_before > 0 ? fit.error_after / fit.error_before : 1;
}

void add_layer_finding(Document& document, std::span<const ProblemOutcome> problems) {
  const ProblemOutcome& best = *std::ranges::min_element(problems, {}, error_ratio);
  const std::string change = fmt::format("from {} to {}", format_percent(best.layer->error_before),
                                         format_percent(best.layer->error_after));
  if (problems.size() == 1) {
    document.finding += fmt::format(" The fit takes the error from rounded inputs {}.", change);
    return;
  }
  const auto helped = std::ranges::count_if(problems, [](const ProblemOutcome& problem) {
    return std::pow(error_ratio(problem), 2) < kHelpfulShare;
  });
  document.finding += fmt::format(
      " The fit cuts the squared error from rounded inputs by over {:.0f}% in {} of these "
      "layers{}.",
      100 * (1 - kHelpfulShare), helped > 0 ? std::to_string(helped) : "none",
      helped > 0 ? fmt::format(", and most in {}, whose error goes {}", best.name, change) : "");
}

Chart layers_chart(std::span<const ProblemOutcome> problems) {
  Chart chart{"Each layer's error.",
              "What rounding its inputs does to one filter's sums, on patches kept from the fit.",
              {"problem"},
              {"error (%)"},
              {{"before the fit", {}, false}, {"after it", {}, false}}};
  double number = 0;
  for (const ProblemOutcome& problem : problems) {
    chart.series[0].points.emplace_back(++number, 100 * problem.layer->error_before);
    chart.series[1].points.emplace_back(number, 100 * problem.layer->error_after);
  }
  return chart;
}

Table layers_table(std::span<const ProblemOutcome> problems) {
  std::vector<const ProblemOutcome*> ranked =
      transformed(problems, [](const ProblemOutcome& problem) { return &problem; });
  std::ranges::stable_sort(ranked, {}, [](const auto* problem) { return error_ratio(*problem); });
  Table table{{"layer", ">size", ">condition", "chosen", ">error before", ">after"}};
  for (const ProblemOutcome* problem : ranked) {
    const LayerFit& fit = *problem->layer;
    table.add(
        {problem->name,
         fmt::format("{}×{}", problem->rows, problem->columns),
         {format_condition(problem->characteristics), problem->characteristics.condition_number},
         format_word(problem->chosen),
         {format_percent(fit.error_before), fit.error_before},
         {format_percent(fit.error_after), fit.error_after}});
  }
  return table;
}

std::string describe_problem(const ProblemOutcome& problem) {
  return fmt::format("{}: {} on {}×{}, lambda {:g}{}.", problem.name,
                     format_word(problem.objective), problem.rows, problem.columns, problem.lambda,
                     problem.batch > 0 ? fmt::format(", batches of {}", problem.batch) : "");
}

// `regrets` has one for each problem. The oracle's is 1.
Chart regret_chart(std::string title, std::string_view over, const OptimizeResult& result,
                   std::span<const RunningRegret> regrets) {
  Chart chart{std::move(title),
              fmt::format("A choice's passes over the oracle's, as a geometric mean {}.", over),
              {"problems"},
              {"regret"},
              {{"selector"}, {"fixed rule"}, {"best single"}, {"oracle"}, {"change", {}, false}}};
  double seen = 0;
  for (const RunningRegret& regret : regrets) {
    chart.series[0].points.emplace_back(++seen, regret.adaptive);
    chart.series[1].points.emplace_back(seen, regret.fixed_rule);
    chart.series[2].points.emplace_back(seen, regret.best_single);
  }
  chart.series[3].points = {{1, 1}, {seen, 1}};
  for (const auto& [at, label] : marks_of(result)) {
    chart.series[4].points.emplace_back(at + 0.5, 1);
    chart.caption += fmt::format(" After {}: {}.", at, label);
  }
  return chart;
}

Chart profile_chart(std::span<const ProblemOutcome> problems) {
  Chart chart{
      "Performance profiles.",
      "The share of the problems that are solved within each multiple of the oracle's passes.",
      {"regret", true},
      {"problems (%)"}};
  const std::vector<PerformanceProfile> profiles = performance_profiles(problems);
  double widest = 2;
  for (const auto& profile : profiles) widest = std::max(widest, profile.steps.back()[0]);
  for (const PerformanceProfile& profile : profiles) {
    auto& points = chart.series.emplace_back(profile.name).points;
    for (const auto& [regret, share] : profile.steps) {
      if (!points.empty()) points.emplace_back(regret, points.back().second);
      points.emplace_back(regret, 100 * share);
    }
    points.emplace_back(widest, points.back().second);
  }
  return chart;
}

std::vector<Chart> optimize_charts(const OptimizeResult& result) {
  const ProblemOutcome& last = result.problems.back();
  Chart race{"Convergence.", describe_problem(last), {"passes", true}, {"error", true}};
  for (const RunSummary& run : last.runs) {
    Chart::Series& series = race.series.emplace_back(format_word(run.algorithm));
    for (const CurvePoint& point : run.curve) series.points.emplace_back(point.passes, point.error);
  }
  if (result.problems.size() == 1) return {race};
  std::vector<RunningRegret> running;
  running.reserve(result.problems.size());
  for (const ProblemOutcome& problem : result.problems) {
    running.push_back(problem.regret.value_or(RunningRegret()));
  }
  return {regret_chart("Recent regret.", fmt::format("of the last {} problems", kRecentProblems),
                       result, recent_regrets(result.problems)),
          regret_chart("Running regret.", "so far", result, running),
          profile_chart(result.problems), race};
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

// A row for each stretch between changes. Its last problems show whether the selector recovered.
Table stretches_table(const OptimizeResult& result) {
  Table table{{"problems", "after", ">selector", fmt::format(">in the last {}", kRecentProblems),
               ">best single", ">fixed rule"}};
  std::vector<StreamMark> marks = marks_of(result);
  if (marks.empty()) return table;
  if (marks.front().at > 0) marks.insert(marks.begin(), {0, "the start"});
  const std::span<const ProblemOutcome> problems = result.problems;
  const OptimizationAlgorithm single = regret_over(problems).best_algorithm;
  for (size_t i = 0; i < marks.size() && marks[i].at < std::ssize(problems); ++i) {
    const size_t end = i + 1 < marks.size() ? marks[i + 1].at : problems.size();
    const auto stretch = problems.first(std::min(end, problems.size())).subspan(marks[i].at);
    const RunningRegret whole = regret_over(stretch, single);
    const RunningRegret late = regret_over(stretch.last(std::min(stretch.size(), kRecentProblems)));
    table.add({fmt::format("{} to {}", marks[i].at + 1, marks[i].at + stretch.size()),
               marks[i].label, measure_cell("regret", whole.adaptive),
               measure_cell("regret", late.adaptive), measure_cell("regret", whole.best_single),
               measure_cell("regret", whole.fixed_rule)});
  }
  return table;
}

Table profiles_table(std::span<const ProblemOutcome> problems) {
  Table table{{"choice", ">best", ">within 2×", ">within 10×", ">solved"}};
  for (const PerformanceProfile& profile : performance_profiles(problems)) {
    Table::Row row{profile.name};
    for (const double regret : {1.0, 2.0, 10.0, HUGE_VAL}) {
      const double share = profile.share_within(regret);
      row.emplace_back(fmt::format("{:.0f}%", 100 * share), share);
    }
    table.add(std::move(row));
  }
  return table;
}

void add_problems(Document& document, const OptimizeResult& result) {
  document.add_table("Regret between changes", stretches_table(result));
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
  document.add_table("Problems solved, by their passes over the oracle's",
                     profiles_table(result.problems));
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
  const bool has_layers = is_of_layers(result.problems);
  if (has_layers) headings.insert(headings.end(), {"node", "error_before", "error_after"});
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
      if (has_layers) {
        row.resize(headings.size() - 3);
        const LayerFit& fit = *problem.layer;
        row.insert(row.end(), {fit.node, fit.error_before,
                               run.algorithm == problem.chosen ? Cell(fit.error_after) : Cell()});
      }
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
  const bool has_layers = is_of_layers(result.problems);
  if (has_layers) add_layer_finding(document, result.problems);
  document.add_notes(result.model_notes);
  for (const ProblemOutcome& problem : result.problems) {
    for (const std::string& note : problem.notes) document.add_note(problem.name + ": " + note);
  }
  if (result.problems.size() == 1) {
    document.add_paragraph(fmt::format("{} {} Analysis and choice took {}.", describe_problem(last),
                                       last.reasoning, format_time(last.analysis_ms)));
  }
  document.add_figures("optimize", optimize_charts(result));
  if (has_layers && result.problems.size() > 1) {
    document.add_figures("layer errors", {layers_chart(result.problems)});
    document.add_ranking("Layers, by what a fit gains", layers_table(result.problems));
  }
  result.problems.size() == 1 ? document.add_table("Runs", runs_table(last))
                              : add_problems(document, result);
  if (document.is_brief()) return;
  document.data = optimize_data(result);
  if (result.maps.empty()) return;
  const std::vector<OptimizationAlgorithm>& choices = result.maps.back().choices;
  if (std::ranges::count(choices, choices.front()) < std::ssize(choices)) return;
  document.add_note(
      fmt::format("For a like problem of any other condition number and sparsity, the selector "
                  "would choose {}.",
                  title_of(choices.front())));
}

}  // namespace assay
