#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "assay/core/monitor.h"
#include "experiments/studies/experiment/trial.h"

namespace assay {

/// Past this, a grid is more likely a slip than a plan.
inline constexpr int64_t kMostTrials = 100'000;

struct PlannedTrial {
  Trial trial;
  Words arguments;                ///< Of its `assay` command, after the command's name.
  std::vector<InputFile> inputs;  ///< Each with its hash_of_input().
  Settings outputs;               ///< Flags that write a file, with the name that each gave it.
};

struct ExperimentPlan {
  std::string title;
  /// Its one input is the file, and its options are the flags that stand in where that sets none.
  Provenance provenance;
  std::string source;  ///< The file's text.

  /// Where the file's relative paths start from.
  std::filesystem::path folder() const {
    return std::filesystem::path(provenance.inputs.front().path).parent_path();
  }

  /// By study, then by the grid with its last key changing fastest, then by seed and repeat.
  std::vector<PlannedTrial> trials;
};

/// Reads an experiment file, hashes its inputs and has every trial's flags parsed. Throws
/// Cancelled, and an InputError that names the file and the line.
ExperimentPlan plan_experiment(const std::filesystem::path& path, const RunOptions& run = {},
                               const Monitor& monitor = {});

/// Of a file's contents, with what is read beside a model, or of the files in a folder. Trials read
/// their inputs in other processes, so it is this that lists them as inputs of the experiment.
std::string hash_of_input(const std::filesystem::path& path);

}  // namespace assay
