#pragma once

#include <filesystem>

#include "experiments/studies/optimize/optimize_study.h"
#include "experiments/studies/result_file.h"
#include "experiments/studies/table.h"

namespace assay {

/// Store it with save_result().
Json to_json(const OptimizeResult& result);

/// Reads what load_result() returned. Throws InputError unless it is a whole, consistent optimize
/// result: it has a problem, each problem has a run of its chosen algorithm, each map is full, and
/// every index is in range.
OptimizeResult optimize_result_from_json(const Json& json);

/// Both steps, with the file named in any error.
OptimizeResult load_optimize_result(const std::filesystem::path& path);

/// A row for each run of each problem.
Table to_table(const OptimizeResult& result);

}  // namespace assay
