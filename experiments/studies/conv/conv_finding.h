#pragma once

#include <string>

#include "experiments/studies/conv/conv_result.h"

namespace assay {

/// Which algorithms won and what the fixed rule loses, in a few sentences. Empty until a layer has
/// been timed.
std::string conv_finding(const ConvResult& result);

/// What GFLOP/s counts, and why this result's shares of the roofline may pass 100%.
std::string roofline_caveat(const ConvResult& result);

/// Which timings are from an earlier run. Empty if none is.
std::string records_note(const ConvResult& result);

}  // namespace assay
