#pragma once

// Why a layer loses in int8. Its own output is worked out with one rounding after another added:
// clipping the input, rounding it, rounding the weights, and rounding the sums.

#include <vector>

#include "assay/precision/recommendation.h"
#include "engine/quantize/calibration.h"

namespace assay {

/// The squared errors of a layer's output, each with all the roundings before it too.
struct ErrorStages {
  double clipped = 0;
  double input = 0;
  double weights = 0;
  double sums = 0;
};

/// The floats that an integer layer sees in place of `input`: clipped, and if `rounds`, rounded.
Tensor as_layer_sees(const Tensor& input, const NodePlan& plan, int channel_axis, bool rounds);

/// The squared error in each channel. A negative axis counts from the end.
std::vector<double> channel_errors(const Tensor& actual, const Tensor& reference, int axis);

/// The peak of the largest channel over that of the median one, once each is divided by its factor.
double outlier_ratio(const RoundedValue& value, std::span<const float> factors);

/// Fills in the cause, the shares and the outlier ratio.
void attribute_errors(const ErrorStages& stages, double input_ratio, double output_ratio,
                      RoundingErrors& errors);

/// Fills in `by_channel`, from each channel's squared error and the sum of the output's squares.
void list_channels(std::span<const double> squared_errors, double energy, RoundingErrors& errors);

}  // namespace assay
