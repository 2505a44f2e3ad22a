#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace assay::test {

/// The hits of a named policy, from a slow simulator that shares no code with the engine. Before
/// every `removal_period`-th request, if that is not 0, the key after the requested one is removed.
/// ARC's simulator follows the paper, which has no removals.
int64_t naive_hits(std::string_view policy, size_t capacity, const std::vector<size_t>& trace,
                   size_t removal_period = 0);

}  // namespace assay::test
