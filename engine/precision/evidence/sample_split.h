#pragma once

#include <vector>

#include "assay/core/monitor.h"
#include "assay/skeleton/samples.h"

namespace assay {

/// A third, rising to half as samples become plentiful.
size_t held_out_count(size_t samples);

/// Drops each sample whose inputs an earlier one has, since it would pass for more evidence, and
/// returns how many those were. Then moves a seeded choice of held_out_count() of the rest to the
/// end. Each part keeps its order, so that a pass over it reads each file once. Throws an
/// InputError that names the first sample and input with a NaN or an infinity.
size_t split_for_check(const Graph& graph, std::vector<Sample>& samples, uint64_t seed,
                       const Monitor& monitor);

}  // namespace assay
