#include "engine/quantize/weight_rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "engine/quantize/covariance.h"
#include "engine/quantize/error_feedback.h"

namespace assay {
namespace {

// The bias may take half of an int32, which leaves the rest to the products.
constexpr double kMaxQuantizedBias = 1 << 30;
constexpr float kLeastBiasStep = 1e-30F;
constexpr int64_t kMostJudgedMacs = 500'000'000;
constexpr int64_t kFewestJudged = 64;

// Rounds `weights` in place, which are [filters, columns] in units of their scales.
void round_with_feedback(const Tensor& weights, const Tensor& inputs, float top, Isa isa) {
  const ErrorFeedback feedback(inputs, /*shrinkage=*/0, isa);
  for (int64_t first = 0; first < weights.shape()[0]; first += kRoundedFilters) {
    Tensor some = weights.slice(0, first, std::min(kRoundedFilters, weights.shape()[0] - first))
                      .transpose({1, 0});
    Tensor integers(DType::Float32, some.shape());
    feedback.round(some.clone(), [&](int64_t input, std::span<float> wanted) {
      for (float& weight : wanted) weight = nearest_integer(weight, -top, top);
      std::ranges::copy(wanted, integers.data<float>() + input * std::ssize(wanted));
    });
    some.assign(integers);
  }
}

Tensor divided_by_scales(const Tensor& filters, const std::vector<float>& scales) {
  Tensor integers = filters.clone();
  for (int64_t channel = 0; channel < std::ssize(scales); ++channel) {
    Tensor filter = integers.row(channel);
    const float scale = scales[channel] > 0 ? scales[channel] : 1;
    for (float& weight : filter.values<float>()) weight /= scale;
  }
  return integers;
}

// The inputs are centred, since the bias will take back the mean error.
Tensor compensated_integers(const LinearLayer& layer, const std::vector<float>& scales,
                            const Tensor& patches, const std::vector<float>& means, int top,
                            Isa isa) {
  const Tensor integers = divided_by_scales(layer.filters, scales);
  const int64_t filters = layer.outputs() / layer.groups;
  for (int64_t group = 0; group < layer.groups; ++group) {
    for (const auto [first, size] : blocks_of(layer.depth())) {
      const int64_t column = group * layer.depth() + first;
      Tensor inputs = patches.slice(1, column, size).clone();
      centre_columns(inputs, std::span(means).subspan(column, size));
      round_with_feedback(integers.slice(0, group * filters, filters).slice(1, first, size), inputs,
                          static_cast<float>(top), isa);
    }
  }
  return integers;
}

// What rounding has added to each weight.
Tensor weight_errors(const LinearLayer& layer, const QuantizedWeights& weights) {
  Tensor errors = dequantized_filters(weights);
  const Tensor exact = layer.filters.contiguous();
  std::ranges::transform(errors.values<float>(), exact.values<float>(), errors.data<float>(),
                         std::minus<>());
  return errors;
}

// The squared error of the layer's outputs, without a corrected bias and with one.
struct BiasTrial {
  double plain_error = 0;
  double corrected_error = 0;
  std::vector<float> bias;
};

BiasTrial try_correcting(const LinearLayer& layer, const QuantizedWeights& weights,
                         const Tensor& judging, const std::vector<float>& means, Isa isa) {
  const Tensor errors = weight_errors(layer, weights);
  const Tensor mean_patch = Tensor::from_values(means).reshape({1, std::ssize(means)});
  const std::vector<float> shifts =
      filter_responses(mean_patch, errors, layer.groups, isa).to_vector<float>();
  BiasTrial trial{.bias = layer.bias};
  std::ranges::transform(layer.bias, shifts, trial.bias.begin(), std::minus<>());
  // With many filters, fewer patches tell as much.
  const int64_t count =
      std::min(judging.shape()[0], std::max(kMostJudgedMacs / errors.size(), kFewestJudged));
  const Tensor responses = filter_responses(judging.slice(0, 0, count, judging.shape()[0] / count),
                                            errors, layer.groups, isa);
  const int64_t filters = layer.outputs() / layer.groups;
  const auto* response = responses.data<float>();
  for (int64_t line = 0; line < responses.size() / filters; ++line) {
    const float* shift = &shifts[line / count * filters];
    for (int64_t i = 0; i < filters; ++i, ++response) {
      trial.plain_error += std::pow(double{*response}, 2);
      trial.corrected_error += std::pow(double{*response} - shift[i], 2);
    }
  }
  return trial;
}

}  // namespace

QuantizedWeights round_to_nearest(const Tensor& filters, std::vector<float> bias, int top,
                                  bool has_one_scale) {
  const Tensor packed = filters.contiguous();
  std::vector<float> scales(packed.shape()[0]);
  for (int64_t channel = 0; channel < std::ssize(scales); ++channel) {
    const Tensor filter = packed.row(channel);
    // Magnitudes are in the order of their bits, and integers vectorise.
    int32_t peak = 0;
    for (const float weight : filter.values<float>())
      peak = std::max(peak, std::bit_cast<int32_t>(weight) & INT32_MAX);
    scales[channel] = std::bit_cast<float>(peak) / static_cast<float>(top);
  }
  if (has_one_scale) std::ranges::fill(scales, std::ranges::max(scales));
  Tensor integers = divided_by_scales(packed, scales);
  for (float& integer : integers.values<float>())
    integer = nearest_integer(integer, static_cast<float>(-top), static_cast<float>(top));
  return {integers.cast(top > INT8_MAX ? DType::Int16 : DType::Int8), std::move(scales),
          std::move(bias)};
}

Tensor dequantized_filters(const QuantizedWeights& weights) {
  Tensor filters = weights.integers.cast(DType::Float32);
  for (int64_t channel = 0; channel < std::ssize(weights.scales); ++channel) {
    Tensor filter = filters.row(channel);
    const float scale = weights.scales[channel];
    for (float& weight : filter.values<float>()) weight *= scale;
  }
  return filters;
}

FittedWeights fit_weights(const LinearLayer& layer, const Patches& patches, int top, Isa isa,
                          const FittingOptions& options) {
  FittedWeights best{round_to_nearest(layer.filters, layer.bias, top, options.has_one_scale)};
  if (!patches.can_judge()) return best;
  const int64_t count = patches.fitting.shape()[0];
  const std::vector<float> means = column_means(patches.fitting);
  const BiasTrial nearest = try_correcting(layer, best.weights, patches.judging, means, isa);
  double least_error = nearest.plain_error;
  if (nearest.corrected_error < kHelpfulShare * least_error) {
    least_error = nearest.corrected_error;
    best.weights.bias = nearest.bias;
    best.corrects_bias = true;
  }
  // With fewer patches than this, the errors would only be hidden where no patch looks.
  if (!options.may_compensate || count < std::min(layer.depth(), kMostBlockWeights)) return best;
  QuantizedWeights traded = best.weights;
  traded.integers = compensated_integers(layer, traded.scales, patches.fitting, means, top, isa)
                        .cast(traded.integers.dtype());
  BiasTrial trial = try_correcting(layer, traded, patches.judging, means, isa);
  if (!(trial.corrected_error < kHelpfulShare * least_error)) return best;
  traded.bias = std::move(trial.bias);
  return {std::move(traded), true, true};
}

QuantizedWeights with_integer_bias(QuantizedWeights weights, float input_scale) {
  bool owns_integers = false;
  for (int64_t channel = 0; channel < std::ssize(weights.scales); ++channel) {
    float& scale = weights.scales[channel];
    float& bias = weights.bias[channel];
    const float least =
        std::max(static_cast<float>(std::abs(bias) / kMaxQuantizedBias), kLeastBiasStep) /
        input_scale;
    if (scale < least) {
      if (!std::exchange(owns_integers, true)) weights.integers = weights.integers.clone();
      Tensor integers = weights.integers.row(channel).cast(DType::Float32);
      for (float& integer : integers.values<float>())
        integer = std::rint(integer * (scale / least));
      weights.integers.row(channel).assign(integers);
      scale = least;
    }
    const double step = scale * input_scale;
    bias = static_cast<float>(std::rint(bias / step) * step);
  }
  return weights;
}

}  // namespace assay
