#include <algorithm>
#include <set>

#include "engine/core/child_process.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "experiments/studies/experiment/comparison.h"
#include "experiments/studies/experiment/trial_store.h"
#include "experiments/studies/result_paths.h"

namespace assay {
namespace {

// The folders that list the same trials.
struct ShardedExperiment {
  Manifest manifest;
  std::vector<TrialStore> shards;
};

struct ReportSources {
  std::filesystem::path base;
  std::vector<ShardedExperiment> experiments{};
  std::vector<std::filesystem::path> files{};
  std::vector<std::string> notes{};
  bool has_shared_folder = false;  // Several experiments were run into one.

  void add_shard(const std::filesystem::path& folder) {
    const TrialStore store(folder, base);
    std::vector<Manifest> manifests = store.read_manifests();
    std::ranges::copy(store.notes_on_unlisted_trials(manifests), std::back_inserter(notes));
    has_shared_folder = has_shared_folder || manifests.size() > 1;
    for (Manifest& manifest : manifests) {
      const auto known = std::ranges::find_if(
          experiments, [&](const auto& each) { return each.manifest.trials == manifest.trials; });
      if (known == experiments.end()) {
        experiments.push_back({std::move(manifest), {store}});
      } else {
        known->shards.push_back(store);
      }
    }
  }

  InputFile file_of(const ShardedExperiment& experiment) const {
    InputFile file = experiment.manifest.provenance.inputs.front();
    file.path = path_seen_from(base, file.path);
    return file;
  }

  // The settings that keep an experiment's trials from being pooled with any others.
  Settings label_of(const ShardedExperiment& experiment) const {
    const auto folder_of = [](const auto& each) { return each.shards.front().shown_folder(); };
    const auto name_of = [&](const auto& each) { return file_of(each).path; };
    Settings label;
    if (!files.empty() || std::ranges::count(experiments, folder_of(experiment), folder_of) <
                              std::ssize(experiments)) {
      label.emplace_back("folder", folder_of(experiment));
    }
    if (!has_shared_folder) return label;
    const std::string name = name_of(experiment);
    const bool is_unique = std::ranges::count(experiments, name, name_of) == 1;
    label.emplace_back("experiment", is_unique ? name : name + '#' + experiment.manifest.id);
    return label;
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
      record.message = fmt::format("the one in {} is left out", shard.shown_folder().string());
      record.measures.clear();
    }
    records.push_back(std::move(record));
  }
  return records.empty() ? std::vector{otherwise} : records;
}

void add_experiment(const ShardedExperiment& experiment, const Settings& label, Comparison& result,
                    const Monitor& monitor) {
  const Manifest& manifest = experiment.manifest;
  double read = 0;
  for (const Trial& trial : manifest.trials) {
    monitor.report("Reading trials", read++ / manifest.trials.size());
    for (TrialRecord& record : merge_trial(trial, experiment.shards)) {
      Settings& settings = record.trial.settings;
      settings.insert(settings.begin(), label.begin(), label.end());
      result.trials.push_back(std::move(record));
    }
  }
  result.commands.push_back(experiment.shards.front().command_for(manifest.provenance));
}

struct ReportOptions {
  RunOptions run{};
  std::vector<std::filesystem::path> results{};
};

void fields(OptionList& list, ReportOptions& options) {
  list.add("results", options.results, "Saved results, folders of them, or an experiment's folders")
      .as(OptionSpec::Type::Input)
      .shown_as("RESULT.json|DIR")
      .positional()
      .repeated();
}

}  // namespace

Comparison compare_results(std::span<const std::filesystem::path> paths, const Monitor& monitor,
                           const std::filesystem::path& base) {
  ReportSources sources{base};
  for (const std::filesystem::path& path : paths) sources.add(path);
  const std::vector<ShardedExperiment>& experiments = sources.experiments;
  const std::vector<std::filesystem::path>& files = sources.files;
  if (experiments.empty() && files.size() == 1) {
    const Json json = load_result(files.front());
    if (names_trial_files(json)) {
      Comparison saved =
          located_at(files.front().string(), [&] { return from_json<Comparison>(json); });
      // Another process reads them, to draw the report.
      for (const TrialRecord& record : saved.trials) list_input(record.file);
      return saved;
    }
  }
  Comparison result{"report", provenance_of({}), "Comparison of saved results"};
  result.base = base;
  result.notes = sources.notes;
  if (experiments.size() == 1 && files.empty()) {
    result.title = experiments.front().manifest.title;
    result.source = experiments.front().manifest.source;
  }
  if (sources.has_shared_folder) {
    result.notes.emplace_back("Several experiments were run into one folder, and all are shown.");
  } else if (experiments.size() > 1) {
    result.notes.emplace_back(
        "The folders list different trials, so they are compared as different experiments, and "
        "not merged as shards of one.");
  }
  for (const ShardedExperiment& experiment : experiments) {
    add_experiment(experiment, sources.label_of(experiment), result, monitor);
    result.provenance.inputs.push_back(sources.file_of(experiment));
  }
  for (TrialRecord& record : read_saved_results(files, base, monitor)) {
    result.commands.push_back(command_line(record.trial.command, record.provenance) + " --save " +
                              shell_quoted(record.trial.id));
    result.trials.push_back(std::move(record));
  }
  std::string& command = result.commands.emplace_back("assay report");
  for (const std::filesystem::path& path : paths) {
    command += ' ' + shell_quoted(path_seen_from(base, path).string());
  }
  return result;
}

Study define_report() {
  return make_study<ReportOptions>(
      {"report", "Merge an experiment's shards, or compare saved results",
       "results plan.json --report all.pdf", false},
      [](const auto& options, const Monitor& monitor) {
        return compare_results(options.results, monitor);
      });
}

}  // namespace assay
