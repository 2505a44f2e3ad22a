#include "experiments/studies/experiment/report_study.h"

#include <algorithm>
#include <set>

#include "assay/formats/file.h"
#include "experiments/studies/command_line.h"
#include "experiments/studies/experiment/comparison_file.h"
#include "experiments/studies/experiment/saved_results.h"
#include "experiments/studies/experiment/trial_store.h"
#include "experiments/studies/json_fields.h"

namespace assay {
namespace {

// The folders that list the same trials.
struct ShardedExperiment {
  Manifest manifest;
  std::vector<TrialStore> shards;
  std::string label;  // Its first folder, as it was given.
};

struct ReportSources {
  std::vector<ShardedExperiment> experiments;
  std::vector<std::filesystem::path> files;

  void add_shard(const std::filesystem::path& folder) {
    const TrialStore store(folder);
    Manifest manifest = store.read_manifest();
    for (ShardedExperiment& known : experiments) {
      if (known.manifest.trials == manifest.trials) return known.shards.push_back(store);
    }
    experiments.push_back({std::move(manifest), {store}, folder});
  }

  void add(const std::filesystem::path& path) {
    std::error_code ignored;
    if (!std::filesystem::is_directory(path, ignored)) {
      const bool manifest = path.filename() == TrialStore::kManifestName &&
                            load_result(path).at("study") == "experiment";
      return manifest ? add_shard(absolute(path).parent_path()) : files.push_back(path);
    }
    if (TrialStore(path).has_manifest()) return add_shard(path);
    std::set<std::filesystem::path> found;
    for (const auto& entry : std::filesystem::directory_iterator(path, ignored)) {
      if (extension_of(entry) == ".json") found.insert(entry);
    }
    if (found.empty()) refuse("{}: this folder holds no saved results", path.string());
    files.insert(files.end(), found.begin(), found.end());
  }
};

// The first result from each machine counts. A failure counts only where no shard has a result.
std::vector<TrialRecord> merge_trial(const Trial& trial, std::span<const TrialStore> shards) {
  std::vector<TrialRecord> records;
  TrialRecord otherwise{trial};
  for (const TrialStore& shard : shards) {
    TrialRecord record = shard.read(trial);
    if (record.status == TrialStatus::Failed) otherwise = record;
    if (record.status == TrialStatus::Failed || record.status == TrialStatus::Missing) continue;
    const auto first = std::ranges::find(records, record.machine(), &TrialRecord::machine);
    if (record.status == TrialStatus::Done && first != records.end()) {
      record.status = TrialStatus::Duplicate;
      record.message = fmt::format("the one in {} is left out", shard.folder().string());
      record.measures.clear();
    }
    records.push_back(std::move(record));
  }
  return records.empty() ? std::vector{otherwise} : records;
}

void add_experiment(const ShardedExperiment& experiment, bool labelled, Comparison& result,
                    const Monitor& monitor) {
  const Manifest& manifest = experiment.manifest;
  double read = 0;
  for (const Trial& trial : manifest.trials) {
    monitor.report("Reading trials", read++ / manifest.trials.size());
    for (TrialRecord& record : merge_trial(trial, experiment.shards)) {
      Settings& settings = record.trial.settings;
      if (labelled) settings.emplace(settings.begin(), "folder", experiment.label);
      result.trials.push_back(std::move(record));
    }
  }
  result.provenance.inputs.push_back(manifest.provenance.inputs.front());
  result.commands.push_back(experiment.shards.front().command_for(manifest.provenance));
}

}  // namespace

Comparison compare_results(std::span<const std::filesystem::path> paths, const Monitor& monitor) {
  ReportSources sources;
  for (const std::filesystem::path& path : paths) sources.add(path);
  const auto& [experiments, files] = sources;
  if (experiments.empty() && files.size() == 1) {
    const Json json = load_result(files.front());
    if (is_comparison(json)) {
      return located_at(files.front().string(), [&] { return comparison_from_json(json); });
    }
  }
  Comparison result{"report", provenance_of({}), "Comparison of saved results"};
  const bool one_experiment = experiments.size() == 1 && files.empty();
  if (one_experiment) {
    result.title = experiments.front().manifest.title;
    result.source = experiments.front().manifest.source;
  }
  if (experiments.size() > 1) {
    result.notes.emplace_back(
        "The folders list different trials, so they are compared as different experiments, and "
        "not merged as shards of one.");
  }
  for (const ShardedExperiment& experiment : experiments) {
    add_experiment(experiment, !one_experiment, result, monitor);
  }
  for (TrialRecord& record : read_saved_results(files, monitor)) {
    result.commands.push_back(command_line(record.trial.command, record.provenance) + " --save " +
                              shell_quoted(record.trial.id));
    result.trials.push_back(std::move(record));
  }
  std::string& command = result.commands.emplace_back("assay report");
  for (const std::filesystem::path& path : paths) command += ' ' + shell_quoted(path.string());
  return result;
}

}  // namespace assay
