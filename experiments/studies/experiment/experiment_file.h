#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "experiments/studies/study.h"

namespace assay {

/// What an experiment file gives one flag.
struct StudyOption {
  const OptionSpec& flag;  ///< In its study's `keys`.
  int64_t line = 0;
  bool in_grid = false;
  /// Only one, outside the grid. Each is the flag's values, of which only a list has several.
  std::vector<std::vector<std::string>> choices{};
};

/// One [[study]] table.
struct StudyBlock {
  std::string name{};
  const Study* command = nullptr;
  std::shared_ptr<const StudyOptions> keys{};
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
/// one. `run` stands where the file sets no seeds, threads or vector path.
ExperimentFile parse_experiment(std::string_view text, const RunOptions& run = {});

}  // namespace assay
