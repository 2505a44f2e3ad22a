#pragma once

#include "assay/quantize/calibration.h"

namespace assay {

/// For each value, the name of an input that it depends on and that is the same array of floats in
/// every sample, as a stream's state is at its first step; or else nothing. Such samples say
/// nothing of the value's range.
std::vector<std::string> idle_inputs_behind(const Calibration& calibration, const Monitor& monitor);

}  // namespace assay
