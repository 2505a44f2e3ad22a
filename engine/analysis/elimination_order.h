#pragma once

#include <cstdint>
#include <vector>

#include "assay/analysis/upper_triangle.h"
#include "assay/core/monitor.h"

namespace assay {

/// An order of the rows that keeps a Cholesky factor sparse, by approximate minimum degree. Empty
/// if the factor would pass either limit. It gives up as soon as that shows, whereas Eigen's
/// ordering works on, uninterruptibly, for a time that grows with the whole factor.
/// Throws Cancelled if the monitor asks.
std::vector<int> elimination_order(const UpperTriangle& matrix, int64_t max_entries,
                                   double max_flops, const Monitor& monitor);

}  // namespace assay
