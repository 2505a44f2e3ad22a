#pragma once

#include "experiments/studies/model/infer_study.h"

namespace assay {

/// The reverse of to_json(), which keeps no outputs. Throws InputError if the result is damaged, or
/// from another study.
InferResult infer_result_from_json(const Json& json);

}  // namespace assay
