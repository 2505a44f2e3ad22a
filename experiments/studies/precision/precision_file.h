#pragma once

#include <filesystem>
#include <string>

#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/result_file.h"

namespace assay {

/// Store it with save_result().
Json to_json(const PrecisionResult& result);

/// Reads what load_result() returned. Throws InputError unless it is a whole, consistent
/// precision result: every node id in it then indexes `graph.nodes`.
PrecisionResult precision_result_from_json(const Json& json);

/// Both steps, with the file named in any error.
PrecisionResult load_precision_result(const std::filesystem::path& path);

}  // namespace assay
