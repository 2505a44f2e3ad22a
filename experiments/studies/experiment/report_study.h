#pragma once

#include <filesystem>
#include <span>

#include "assay/core/monitor.h"
#include "experiments/studies/experiment/comparison.h"

namespace assay {

/// Gathers saved results, folders of them, and folders that `assay run` wrote. Folders of one
/// experiment are merged as its shards. A saved comparison is taken as it is, and only alone.
/// Throws InputError and Cancelled.
Comparison compare_results(std::span<const std::filesystem::path> paths,
                           const Monitor& monitor = {});

}  // namespace assay
