#pragma once

#include <vector>

#include "assay/core/monitor.h"
#include "assay/skeleton/samples.h"

namespace assay {

/// How many samples of each kind there are, once they are in order.
struct SampleSplit {
  size_t search = 0;
  size_t held_out = 0;
  size_t repeats = 0;  ///< That were dropped.
};

/// A third, rising to half as samples become plentiful.
size_t held_out_count(size_t samples);

/// Drops each sample whose inputs an earlier one has, since it would pass for more evidence, and
/// moves a seeded choice of the rest to the end, to be held out. Each part keeps its order, so that
/// a pass over it reads each file once.
SampleSplit split_for_check(std::vector<Sample>& samples, uint64_t seed, const Monitor& monitor);

}  // namespace assay
