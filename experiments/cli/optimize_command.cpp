#include <CLI/CLI.hpp>

#include "experiments/cli/command.h"
#include "experiments/cli/flag_checks.h"
#include "experiments/cli/text_table.h"
#include "experiments/studies/optimize/optimize_file.h"
#include "experiments/studies/optimize/optimize_stream.h"

namespace assay {
namespace {

struct OptimizeFlags {
  std::string input;
  std::string objective;
  std::string algorithm = "auto";
  std::string rhs;
  std::string history;
  std::string before;
  std::string after;
  std::optional<int> stream;
  std::optional<int64_t> batch;
  OptimizeOptions options;
};

OptimizeOptions optimize_options_from(const OptimizeFlags& flags) {
  OptimizeOptions options = flags.options;
  if (flags.input.empty() != flags.stream.has_value()) {
    refuse("give either a file, a folder or --stream N (see --help)");
  }
  if (!flags.objective.empty()) {
    options.objective = kObjectiveNames.parse(flags.objective);
    options.stream.before.objective = options.stream.after.objective = options.objective;
  } else if (!flags.stream) {
    refuse("--objective is required: choose from {}", kObjectiveNames.list());
  }
  options.input = flags.input;
  options.rhs = flags.rhs;
  options.history = flags.history;
  options.run_all = flags.algorithm == "all";
  if (!options.run_all && flags.algorithm != "auto") {
    options.algorithm = located_at("--algorithm takes auto, all or an optimiser", [&] {
      return kOptimizationAlgorithmNames.parse(flags.algorithm);
    });
  }
  ProblemStream& stream = options.stream;
  stream.problems = flags.stream.value_or(0);
  if (flags.batch) options.batch = stream.before.batch = stream.after.batch = *flags.batch;
  stream.before = located_at("--before", [&] { return parse_family(flags.before, stream.before); });
  stream.after = located_at("--after", [&] { return parse_family(flags.after, stream.after); });
  return options;
}

std::string flag_name_of(OptimizationAlgorithm algorithm) {
  return std::string(kOptimizationAlgorithmNames.name(algorithm));
}

std::string describe_problem(const ProblemOutcome& problem) {
  TextTable table({"algorithm", "diagnosis", ">objective", ">passes", ">time ms", ">score", ""});
  std::string finding;
  for (const RunSummary& run : problem.runs) {
    std::string roles;
    if (run.algorithm == problem.chosen) finding = run.finding;
    if (run.algorithm == problem.chosen) roles += ", chosen";
    if (run.algorithm == problem.oracle) roles += ", oracle";
    if (run.algorithm == problem.fixed_rule) roles += ", fixed rule";
    table.add_row({flag_name_of(run.algorithm), std::string(kDiagnosisNames.name(run.diagnosis)),
                   fmt::format("{:.10g}", run.objective), fmt::format("{:.1f}", run.passes),
                   fmt::format("{:.2f}", run.time_ms), fmt::format("{:.3f}", run.score),
                   roles.erase(0, 2)});
  }
  return fmt::format(
      "{}: {} on {}x{}, lambda {:g}{}\n\n{}\n{}{}Analysis and choice took {:.2f} ms.\n",
      printable(problem.name), kObjectiveNames.name(problem.objective), problem.rows,
      problem.columns, problem.lambda,
      problem.batch > 0 ? fmt::format(", batches of {}", problem.batch) : "", table.format(),
      wrapped(problem.reasoning), wrapped(finding), problem.analysis_ms);
}

std::string describe_problem_stream(const OptimizeResult& result) {
  std::vector<std::string> headings{"problem", "objective", "chosen", "oracle", "fixed rule"};
  for (const auto each : kOptimizationAlgorithms) headings.push_back(">" + flag_name_of(each));
  headings.emplace_back(">regret so far");
  TextTable table(headings);
  for (const ProblemOutcome& problem : result.problems) {
    std::vector<std::string> cells{
        printable(problem.name), std::string(kObjectiveNames.name(problem.objective)),
        flag_name_of(problem.chosen), problem.oracle ? flag_name_of(*problem.oracle) : "-",
        flag_name_of(problem.fixed_rule)};
    for (const RunSummary& run : problem.runs) {
      cells.push_back(run.converged() ? fmt::format("{:.0f}", run.passes) : "-");
    }
    cells.push_back(fmt::format("{:.3f}", problem.regret->adaptive));
    table.add_row(cells);
  }
  std::string scores = "Scores:";
  for (const auto each : kOptimizationAlgorithms) {
    scores += fmt::format("  {} {:.3f}", flag_name_of(each),
                          result.problems.back().scores[index_of(each)]);
  }
  return fmt::format(
      "{}\nEach optimiser's column has its passes, or - if it did not converge.\n{}\n",
      table.format(), scores);
}

std::string describe_optimization(const OptimizeResult& result) {
  const ProblemOutcome& last = result.problems.back();
  std::string text =
      result.problems.size() == 1 ? describe_problem(last) : describe_problem_stream(result);
  for (const ProblemOutcome& problem : result.problems) {
    for (const std::string& note : problem.notes) text += wrapped(problem.name + ": " + note);
  }
  if (const auto& regret = last.regret) {
    text += fmt::format("Regret: chosen {:.3f}, always {} {:.3f}, fixed rule {:.3f}.\n",
                        regret->adaptive, flag_name_of(regret->best_algorithm), regret->best_single,
                        regret->fixed_rule);
  }
  return text;
}

}  // namespace

CommandAction define_optimize(CLI::App& app) {
  const auto flags = std::make_shared<OptimizeFlags>();
  OptimizeOptions& options = flags->options;
  app.add_option("file", flags->input,
                 "A Matrix Market, LIBSVM, CSV, .npy or .npz file, or a folder")
      ->type_name("PATH");
  app.add_option("--objective", flags->objective, kObjectiveNames.list())->type_name("NAME");
  app.add_option("--lambda", options.lambda, "The weight of the regularisation")->type_name("X");
  app.add_option("--rhs", flags->rhs, "The targets, one for each row")->type_name("FILE");
  app.add_option("--target", options.target, "A table's column of targets, by name or number")
      ->type_name("COLUMN");
  app.add_option("--ignore", options.ignore, "A table's columns to leave out")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--batch", flags->batch, "Rows in a mini-batch")->type_name("N");
  app.add_option("--algorithm", flags->algorithm,
                 "auto (default), all, " + kOptimizationAlgorithmNames.list())
      ->type_name("NAME");
  app.add_option("--history", flags->history, "Learn from this file, and add to it")
      ->type_name("FILE")
      ->group(kUpdatedFlags);
  app.add_option("--budget", options.budget, "Passes for each run. Default: 5000")->type_name("N");
  app.add_option("--tolerance", options.tolerance, "For convergence")->type_name("X");
  CLI::Option* stream =
      app.add_option("--stream", flags->stream, "Generate this many problems")->type_name("N");
  app.add_option("--before", flags->before,
                 "The stream's first half. Default: " + format_family(options.stream.before))
      ->type_name("LIST")
      ->needs(stream);
  app.add_option("--after", flags->after,
                 "Its second half. Default: " + format_family(options.stream.after))
      ->type_name("LIST")
      ->needs(stream);
  return [flags](const RunOptions& run, const Monitor& monitor) {
    OptimizeOptions parsed = optimize_options_from(*flags);
    parsed.run = run;
    const OptimizeResult result = run_optimize(parsed, monitor);
    return CommandOutput{to_json(result), describe_optimization(result), to_table(result)};
  };
}

}  // namespace assay
