#include <CLI/CLI.hpp>

#include "experiments/cli/command.h"
#include "experiments/cli/flag_checks.h"
#include "experiments/cli/invocation.h"
#include "experiments/cli/text_table.h"
#include "experiments/studies/experiment/comparison_file.h"
#include "experiments/studies/experiment/comparison_text.h"
#include "experiments/studies/experiment/experiment_study.h"
#include "experiments/studies/experiment/report_study.h"

namespace assay {
namespace {

struct ExperimentFlags {
  std::string file;
  std::string out;
  std::string shard = "1/1";
  bool list = false;
};

std::string describe_comparison(const Comparison& comparison) {
  std::string text = wrapped(comparison.title);
  for (const StudySummary& study : summarize(comparison)) {
    text += '\n' + wrapped(study.name);
    const ShownTable shown =
        study.measure_names().empty() ? item_table(study) : summary_table(study);
    TextTable table(shown.headings);
    for (const auto& row : shown.rows) table.add_row(row);
    text += table.format();
    for (size_t machine = 0; machine < study.machines.size(); ++machine) {
      const std::string name = study.machines.size() == 1 ? "" : machine_letter(machine) + ": ";
      text += wrapped(name + "Measured on " + study.machines[machine] + '.');
    }
  }
  const std::vector<std::string> problems = trial_problems(comparison);
  if (!problems.empty()) text += '\n';
  for (const std::string& problem : problems) text += printable(problem) + '\n';
  text += '\n' + wrapped(comparison_finding(comparison));
  for (const std::string& note : comparison.notes) text += wrapped(note);
  return text;
}

CommandOutput output_of(const Comparison& comparison) {
  return {to_json(comparison), describe_comparison(comparison), to_table(comparison)};
}

}  // namespace

CommandAction define_run(CLI::App& app) {
  const auto flags = std::make_shared<ExperimentFlags>();
  app.add_option("experiment", flags->file, "Studies, their inputs, and a grid of options")
      ->required()
      ->type_name("EXPERIMENT.toml");
  app.add_option("--out", flags->out, "Store each trial here, and keep those that are there")
      ->required()
      ->type_name(kNewFolderType);
  app.add_option("--shard", flags->shard, "Run only every Nth trial, from the Kth")
      ->type_name("K/N");
  app.add_flag("--list", flags->list, "Check the file and list the trials left, but run none");
  return [flags](const RunOptions& run, const Monitor& monitor) {
    const ExperimentOptions options{flags->out, Shard::parse(flags->shard)};
    const std::vector<TrialCommand> commands = trial_commands();
    const ExperimentPlan plan = plan_experiment(flags->file, commands, run, monitor);
    if (flags->list) return output_of(survey_experiment(plan, options, monitor));
    int64_t run_now = 0;
    const Comparison result = run_experiment(plan, options, monitor, [&](auto&&...) { ++run_now; });
    CommandOutput output = output_of(result);
    output.text +=
        fmt::format("This run took on {} of the {} trials.\n", run_now, result.trials.size());
    if (const int64_t left = std::ssize(result.trials) - result.count(TrialStatus::Done);
        left > 0) {
      output.failure = fmt::format("{} of {} trials gave no result", left, result.trials.size());
    }
    return output;
  };
}

CommandAction define_report(CLI::App& app) {
  const auto paths = std::make_shared<std::vector<std::string>>();
  app.add_option("results", *paths, "Saved results, folders of them, or an experiment's folders")
      ->required()
      ->type_name("RESULT.json|DIR");
  return [paths](const RunOptions& /*run*/, const Monitor& monitor) {
    const std::vector<std::filesystem::path> sources(paths->begin(), paths->end());
    return output_of(compare_results(sources, monitor));
  };
}

}  // namespace assay
