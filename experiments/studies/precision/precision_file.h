#pragma once

#include <filesystem>
#include <string>

#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/result_arrays.h"

namespace assay {

/// Store them together with save_result().
Json to_json(const PrecisionResult& result);
NamedTensors to_arrays(const PrecisionResult& result);

/// Reads what load_result() returned. Throws InputError unless it is a whole, consistent
/// precision result: every node id in it then indexes `graph.nodes`.
PrecisionResult precision_result_from_json(const Json& json, const NamedTensors& arrays = {});

/// Both steps, with the file named in any error. Without its arrays it still opens, to be looked
/// at.
PrecisionResult load_precision_result(const std::filesystem::path& path);

}  // namespace assay
