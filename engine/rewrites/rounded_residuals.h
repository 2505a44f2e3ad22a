#pragma once

#include <map>

#include "assay/graph/graph.h"

namespace assay {

/// What a Conv's plan does to the other side of the Add that follows it.
struct RoundedResidual {
  size_t input;  ///< Of the Add.
  ChannelQuantization rounding;
  int trailing_axes;  ///< After the channels.
};

/// By the output of each such Add that has not been fused into its Conv. Throws InputError if any
/// Conv has the wrong number of factors for its residual.
std::map<ValueId, RoundedResidual> find_rounded_residuals(const Graph& planned);

}  // namespace assay
