#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "experiments/studies/experiment/trial_command.h"
#include "experiments/studies/run_options.h"

namespace assay {

/// What an experiment file gives one flag.
struct StudyOption {
  TrialFlag flag;
  int64_t line = 0;
  bool in_grid = false;
  /// Only one, outside the grid. Each is the flag's values, of which only a list has several.
  std::vector<std::vector<std::string>> choices{};
};

/// One [[study]] table.
struct StudyBlock {
  std::string name{};
  const TrialCommand* command = nullptr;
  int64_t line = 0;
  std::vector<StudyOption> options{};  ///< In the order of the file.
  std::vector<uint64_t> seeds{1};
  int64_t repeats = 1;
};

struct ExperimentFile {
  std::string title;
  std::vector<StudyBlock> studies;
};

/// Reads TOML. Throws an InputError that names the line, and for an unknown key the nearest valid
/// one. `run` stands where the file sets no seeds, threads or vector path. The result points into
/// `commands`.
ExperimentFile parse_experiment(std::string_view text, std::span<const TrialCommand> commands,
                                const RunOptions& run = {});

}  // namespace assay
