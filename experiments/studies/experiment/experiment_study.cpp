#include "experiments/studies/experiment/experiment_study.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstring>
#include <map>
#include <memory>
#include <set>

#include "engine/core/child_process.h"
#include "experiments/studies/experiment/trial_store.h"
#include "experiments/studies/report_file.h"
#include "experiments/studies/result_paths.h"

namespace assay {
namespace {

// A trial that two studies have in common is dealt out once.
std::vector<const PlannedTrial*> share_of(const ExperimentPlan& plan, Shard shard) {
  std::map<std::string, int64_t> turns;
  std::vector<const PlannedTrial*> share;
  for (const PlannedTrial& planned : plan.trials) {
    const int64_t turn = turns.try_emplace(planned.trial.id, std::ssize(turns)).first->second;
    if (turn % shard.count + 1 == shard.index) share.push_back(&planned);
  }
  return share;
}

std::vector<std::string> trial_words(const PlannedTrial& planned,
                                     const std::filesystem::path& experiment_folder,
                                     const TrialStore& store) {
  const auto program = find_sibling_program("assay");
  if (!program) refuse("the assay command runs the trials, and is not installed or on the PATH");
  std::vector<std::string> words{*program, planned.trial.command};
  words.insert(words.end(), planned.arguments.begin(), planned.arguments.end());
  for (const auto& [flag, name] : planned.outputs) {
    const auto path = store.path_of(planned.trial, fmt::format("{}.{}", flag, name));
    words.push_back(fmt::format("--{}={}{}", flag, marked_prefix(path.parent_path()),
                                path.filename().string()));
  }
  const std::filesystem::path result = store.path_of(planned.trial);
  words.push_back("--save=" + marked_prefix(result.parent_path()) + result.filename().string());
  words.push_back("--experiment-folder=" + experiment_folder.string());
  words.push_back(fmt::format("--{}={}", kParentFlag, getpid()));
  return words;
}

std::string cause_of_failure(const ChildOutcome& child) {
  constexpr std::string_view kOwnMessage = "assay: ";
  const std::string& line = child.last_error_line;
  if (line.starts_with(kOwnMessage)) return line.substr(kOwnMessage.size());

  const int signal = child.status - kKilledBySignal;
  if (signal == SIGKILL) return "its process was killed, as happens when memory runs out";
  const char* name = sigdescr_np(signal);
  return fmt::format("its process ended with status {}{}{}{}", child.status,
                     name == nullptr ? "" : fmt::format(" ({})", name), line.empty() ? "" : ": ",
                     line);
}

// In a process of its own, so that not even a crash or a lack of memory ends the experiment.
void run_trial(const PlannedTrial& planned, const std::filesystem::path& experiment_folder,
               const TrialStore& store, const Monitor& monitor) {
  const Trial& trial = planned.trial;
  const auto record_failure = [&](const std::string& cause) {
    const auto prefixes = trial_prefixes(experiment_folder, store.path_of(trial));
    store.record_failure(trial, without_prefixes(cause, prefixes));
  };
  const ChildOutcome child = run_child(trial_words(planned, experiment_folder, store), "", monitor);
  if (child.status != 0) return record_failure(cause_of_failure(child));
  for (const InputFile& input : planned.inputs) {
    if (hash_of_input(input.path) == input.hash) continue;
    store.forget(trial, "json");
    return record_failure(input.path + " changed while the experiment ran: run it again");
  }
  store.forget(trial, TrialStore::kFailureSuffix);
}

struct RunCommandOptions {
  RunOptions run{};
  std::filesystem::path file{};
  ExperimentOptions experiment{};
  bool only_lists = false;
};

void fields(OptionList& list, RunCommandOptions& options) {
  Shard& shard = options.experiment.shard;
  list.input("experiment", options.file, "EXPERIMENT.toml",
             "Studies, their inputs, and a grid of options")
      .positional();
  list.input("out", options.experiment.out, "DIR",
             "Store each trial here, and keep those that are there")
      .as(OptionSpec::Type::Folder)
      .required();
  list.add(
          "shard", "Run only every Nth trial, from the Kth",
          [&shard](const std::string& text) { shard = Shard::parse(text); },
          [&shard] { return Words{fmt::format("{}/{}", shard.index, shard.count)}; })
      .shown_as("K/N");
  list.add("list", options.only_lists, "Check the file and list the trials left, but run none");
}

Comparison run_or_list(const RunCommandOptions& options, const Monitor& monitor) {
  const ExperimentPlan plan = plan_experiment(options.file, options.run, monitor);
  if (options.only_lists) return survey_experiment(plan, options.experiment, monitor);
  int64_t trials_run = 0;
  Comparison result =
      run_experiment(plan, options.experiment, monitor, [&](auto&&...) { ++trials_run; });
  result.trials_run = trials_run;
  return result;
}

}  // namespace

Shard Shard::parse(std::string_view text) {
  Shard shard{0, 0};
  const char* end = std::to_address(text.end());
  const char* at = std::from_chars(std::to_address(text.begin()), end, shard.index).ptr;
  if (at != end && *at == '/') at = std::from_chars(at + 1, end, shard.count).ptr;
  if (at != end || shard.index < 1 || shard.index > shard.count) {
    refuse("write it as K/N, with K from 1 to N");
  }
  return shard;
}

Comparison survey_experiment(const ExperimentPlan& plan, const ExperimentOptions& options,
                             const Monitor& monitor) {
  const TrialStore store(options.out, options.base);
  Comparison result{"run", plan.provenance, plan.title, plan.source};
  result.base = options.base;
  std::string& file = result.provenance.inputs.front().path;
  file = path_seen_from(options.base, file);
  result.provenance.options["out"] = store.shown_folder();
  std::string command = store.command_for(plan.provenance);
  if (const auto [index, count] = options.shard; count > 1) {
    result.provenance.options["shard"] = fmt::format("{}/{}", index, count);
    command += fmt::format(" --shard {}/{}", index, count);
    result.notes.push_back(
        fmt::format("This is shard {} of {}. The whole experiment has {} trials.", index, count,
                    plan.trials.size()));
  }
  result.commands = {command};
  std::ranges::copy(store.notes_on_other_trials(plan), std::back_inserter(result.notes));
  for (const PlannedTrial* planned : share_of(plan, options.shard)) {
    monitor.check();
    result.trials.push_back(store.read_to_resume(planned->trial));
  }
  return result;
}

Comparison run_experiment(const ExperimentPlan& plan, const ExperimentOptions& options,
                          const Monitor& monitor,
                          const std::function<void(size_t, const TrialRecord&)>& on_trial) {
  const TrialStore store(options.out, options.base);
  store.begin(plan);
  Comparison result = survey_experiment(plan, options, monitor);

  const int64_t to_run = result.count(TrialStatus::Missing) + result.count(TrialStatus::Failed);
  const std::vector<const PlannedTrial*> share = share_of(plan, options.shard);
  std::set<std::string> tried;
  int64_t started = 0;
  for (size_t index = 0; index < share.size(); ++index) {
    TrialRecord& record = result.trials[index];
    if (record.status != TrialStatus::Missing && record.status != TrialStatus::Failed) continue;
    monitor.report(
        fmt::format("Trial {} of {}: {}", started + 1, to_run, describe_trial(record.trial)),
        static_cast<double>(started) / static_cast<double>(to_run));
    ++started;
    if (tried.insert(record.trial.id).second)
      run_trial(*share[index], plan.folder(), store, monitor);
    record = store.read_to_resume(record.trial);
    if (on_trial) on_trial(index, record);
  }
  return result;
}

Study define_run() {
  return make_study<RunCommandOptions>(
      {"run", "Run the trials of an experiment file, or resume them",
       "sweep.toml --out results --report sweep.html", false},
      run_or_list);
}

}  // namespace assay
