#pragma once

#include "experiments/studies/experiment/comparison.h"
#include "experiments/studies/result_file.h"
#include "experiments/studies/table.h"

namespace assay {

/// Store it with save_result().
Json to_json(const Comparison& comparison);

/// Whether what load_result() returned is from "assay run" or "assay report".
bool is_comparison(const Json& json);

/// Throws InputError if it is damaged.
Comparison comparison_from_json(const Json& json);

/// A row for each measure of each trial, and one for each trial that has none. A result that is
/// compared with nothing gives its own study's table, which is read from its file.
Table to_table(const Comparison& comparison);

/// Whether it is just one result that was saved on its own.
bool is_lone_result(const Comparison& comparison);

Json to_json(const Trial& trial);

/// For use inside read_result_fields().
Trial read_trial_fields(const Json& fields);

}  // namespace assay
