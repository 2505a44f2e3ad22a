#pragma once

#include <string>
#include <string_view>

#include "experiments/studies/optimize/optimize_input.h"

namespace assay {

/// Throws InputError unless every problem of the stream can be generated.
void validate(const ProblemStream& stream);

int64_t regime_change_of(const ProblemStream& stream);

/// A problem of `options.stream`. It depends on only the seed, the index and its family.
PosedProblem generate_stream_problem(const OptimizeOptions& options, int64_t index);

/// Such as "objective=lasso,rows=200,...", with every field.
std::string format_family(const ProblemFamily& family);
/// Changes the fields of `family` that `text` names, in that form. Throws InputError.
ProblemFamily parse_family(std::string_view text, ProblemFamily family);

}  // namespace assay
