#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "assay/core/monitor.h"
#include "experiments/studies/experiment/trial.h"

namespace assay {

/// Reads results that were saved one by one as trials. Each command's results form a study, whose
/// settings are the inputs and options in which they differ. Results that agree in those and in
/// their seed are repeats, and a copy of a file is a duplicate. A trial's id is its file, as seen
/// from `base`. Throws InputError and Cancelled.
std::vector<TrialRecord> read_saved_results(std::span<const std::filesystem::path> files,
                                            const std::filesystem::path& base,
                                            const Monitor& monitor);

}  // namespace assay
