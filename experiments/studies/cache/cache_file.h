#pragma once

#include <filesystem>

#include "experiments/studies/cache/cache_result.h"
#include "experiments/studies/result_file.h"

namespace assay {

/// Store it with save_result().
Json to_json(const CacheResult& result);

/// Reads what load_result() returned. Throws InputError unless it is a whole, consistent cache
/// result: its series then fit its checkpoints, and its advice names one of its runs.
CacheResult cache_result_from_json(const Json& json);

/// Both steps, with the file named in any error.
CacheResult load_cache_result(const std::filesystem::path& path);

}  // namespace assay
