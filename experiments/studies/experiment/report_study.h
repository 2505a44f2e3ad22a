#pragma once

#include <filesystem>
#include <span>

#include "assay/core/monitor.h"
#include "experiments/studies/experiment/comparison.h"

namespace assay {

/// Gathers saved results, folders of them, and folders that `assay run` wrote. Folders of one
/// experiment are merged as its shards. A saved comparison is taken as it is, and only alone.
/// `base` is as in a Comparison. Throws InputError and Cancelled.
Comparison compare_results(std::span<const std::filesystem::path> paths,
                           const Monitor& monitor = {}, const std::filesystem::path& base = {});

}  // namespace assay
