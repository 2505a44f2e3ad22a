#include "experiments/studies/experiment/experiment_study.h"

#include <charconv>
#include <map>
#include <memory>
#include <set>

#include <algorithm>
#include "experiments/studies/experiment/trial_process.h"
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

}  // namespace

Shard Shard::parse(std::string_view text) {
  Shard shard{0, 0};
  const char* end = std::to_address(text.end());
  const char* at = std::from_chars(std::to_address(text.begin()), end, shard.index).ptr;
  if (at != end && *at == '/') at = std::from_chars(at + 1, end, shard.count).ptr;
  if (at != end || shard.index < 1 || shard.index > shard.count) {
    refuse("--shard {}: write it as K/N, with K from 1 to N", text);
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

}  // namespace assay
