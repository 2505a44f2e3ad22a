#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "experiments/studies/experiment/comparison.h"
#include "experiments/studies/experiment/experiment_plan.h"

namespace assay {

/// The hidden flag that gives a trial's process the id of the one that runs the experiment.
inline constexpr std::string_view kParentFlag = "parent-pid";

/// Every `count`th trial, starting from the `index`th. Both count from 1.
struct Shard {
  /// Reads "K/N". Throws InputError.
  static Shard parse(std::string_view text);

  int64_t index = 1;
  int64_t count = 1;
};

struct ExperimentOptions {
  std::filesystem::path out{};
  Shard shard{};
  std::filesystem::path base{};  ///< As in a Comparison.
};

/// The shard's trials as the folder has them now. It runs and writes nothing.
Comparison survey_experiment(const ExperimentPlan& plan, const ExperimentOptions& options,
                             const Monitor& monitor = {});

/// Runs each of the shard's trials that is missing or has failed, stores it, and then calls
/// `on_trial` with its index in the result. A failure is recorded, and the rest go on. Throws
/// Cancelled, and InputError if the command is not installed or the folder cannot be written.
Comparison run_experiment(const ExperimentPlan& plan, const ExperimentOptions& options,
                          const Monitor& monitor = {},
                          const std::function<void(size_t, const TrialRecord&)>& on_trial = {});

}  // namespace assay
