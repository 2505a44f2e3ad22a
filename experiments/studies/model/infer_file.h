#pragma once

#include "experiments/studies/model/infer_study.h"
#include "experiments/studies/result_file.h"
#include "experiments/studies/table.h"

namespace assay {

/// It keeps no outputs.
Json to_json(const InferResult& result);
/// The reverse. Throws InputError if the result is damaged, or from another study.
InferResult infer_result_from_json(const Json& json);

/// One row, or with a profile one for each node.
Table to_table(const InferResult& result);

}  // namespace assay
