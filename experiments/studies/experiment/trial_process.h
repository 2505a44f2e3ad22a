#pragma once

#include "experiments/studies/experiment/trial_store.h"
#include "experiments/studies/result_file.h"

namespace assay {

/// The hidden flag that gives a trial's process the id of the one that runs the experiment.
inline constexpr std::string_view kParentFlag = "parent-pid";

/// The hidden flag that gives it the folder of the experiment file.
inline constexpr std::string_view kExperimentFolderFlag = "experiment-folder";

/// For the trial's process, before it saves `result` as `file`. It was given absolute paths, since
/// it runs in the user's current folder; this makes them those of the experiment file again.
void make_trial_movable(Json& result, const std::filesystem::path& experiment_folder,
                        const std::filesystem::path& file);

/// Runs the trial's `assay` command in a process of its own, so that not even a crash or a lack of
/// memory ends the experiment, and leaves its result or its failure in `store`. Throws Cancelled,
/// and InputError if the command is not installed or the store cannot be written.
void run_trial(const PlannedTrial& planned, const std::filesystem::path& experiment_folder,
               const TrialStore& store, const Monitor& monitor);

}  // namespace assay
