#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "assay/optimize/algorithm.h"
#include "assay/optimize/problem_context.h"

namespace assay {

/// Of the history file, which is an SQLite database.
inline constexpr int kHistoryVersion = 1;

/// The arguments of one call of record_performance().
struct RecordedRun {
  OptimizationAlgorithm algorithm{};
  double score = 0;
  ProblemContext context;
  /// Scores compare only at one budget and tolerance. This names them, and is empty for the
  /// defaults.
  std::string settings{};
};

/// Oldest first; none if the file is missing or empty. Throws an InputError that names the file if
/// it is damaged, newer or not a history, and leaves it untouched.
std::vector<RecordedRun> read_history(const std::filesystem::path& path);

/// Adds all of the runs or none, even if the process is killed, and drops all but the latest
/// AdaptiveAlgorithmSelector::kMostRuns. Creates the file if need be, and waits its turn while
/// other processes write. Refuses the same files as read_history().
void append_history(const std::filesystem::path& path, std::span<const RecordedRun> runs);

}  // namespace assay
