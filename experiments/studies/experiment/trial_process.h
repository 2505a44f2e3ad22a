#pragma once

#include "experiments/studies/experiment/trial_store.h"

namespace assay {

/// The hidden flag that gives a trial's process the id of the one that runs the experiment.
inline constexpr std::string_view kParentFlag = "parent-pid";

/// Runs the trial's `assay` command in a process of its own, so that not even a crash or a lack of
/// memory ends the experiment, and leaves its result or its failure in `store`. Throws Cancelled,
/// and InputError if the command is not installed or the store cannot be written.
void run_trial(const PlannedTrial& planned, const TrialStore& store, const Monitor& monitor);

}  // namespace assay
