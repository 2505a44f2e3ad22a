#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "experiments/studies/experiment/experiment_plan.h"
#include "experiments/studies/experiment/trial.h"

namespace assay {

/// What a folder of results says of its experiment.
struct Manifest {
  Provenance provenance;
  std::string title;
  std::string source;
  std::vector<Trial> trials;
  /// Tells it from other experiments in the folder, and stays the same when its file is edited.
  std::string id{};
};

void fields(Fields& f, Manifest& manifest);

/// The folder that `assay run` writes. Each file in it is replaced in one step, so shards may share
/// it, and a killed run leaves only whole trials.
class TrialStore {
 public:
  static constexpr std::string_view kManifestName = "manifest.json";
  static constexpr std::string_view kFailureSuffix = "failure";

  /// Commands and messages name files as they are seen from `base`, or from the current folder.
  explicit TrialStore(const std::filesystem::path& folder, std::filesystem::path base = {});

  const std::filesystem::path& shown_folder() const { return shown_folder_; }
  bool has_manifest() const;
  /// One for each experiment that was run into the folder, starting with the latest, but none whose
  /// trials another lists too. Throws InputError if one is damaged, or from a newer version.
  std::vector<Manifest> read_manifests() const;

  /// Says how to see any finished trials that none of `manifests` lists.
  std::vector<std::string> notes_on_unlisted_trials(std::span<const Manifest> manifests) const;
  /// The same for those that are not the plan's.
  std::vector<std::string> notes_on_other_trials(const ExperimentPlan& plan) const;

  /// Makes the folder, and lists the plan's trials in it. Throws InputError if it cannot be
  /// written, or if there is a manifest that cannot be read, which is left as it is.
  void begin(const ExperimentPlan& plan) const;

  /// The shell command that fills the folder, given a plan's or a manifest's provenance.
  std::string command_for(const Provenance& experiment) const;

  /// Such as trials/ID.json for the suffix "json".
  std::filesystem::path path_of(const Trial& trial, std::string_view suffix = "json") const;

  /// A file that cannot be read gives a damaged record, not an exception.
  TrialRecord read(const Trial& trial) const;

  /// The same, but a result whose arrays are not beside it counts as missing, since a run may have
  /// been killed between the two files. Comparisons need no arrays.
  TrialRecord read_to_resume(const Trial& trial) const;

  /// Throws InputError if the disk is full, as the trials that follow would fail too.
  void record_failure(const Trial& trial, const std::string& message) const;
  /// Removes one of the trial's files, if it is there.
  void forget(const Trial& trial, std::string_view suffix) const;

 private:
  std::filesystem::path manifest_path(const std::string& id) const;
  std::string experiment_id(const Provenance& experiment) const;
  Manifest read_manifest(const std::filesystem::path& path) const;

  std::filesystem::path folder_;
  std::filesystem::path base_;
  std::filesystem::path shown_folder_;
};

/// Reads one saved result as a finished trial. Throws an InputError that names the file.
TrialRecord read_trial_result(const std::filesystem::path& file, Trial trial = {});

}  // namespace assay
