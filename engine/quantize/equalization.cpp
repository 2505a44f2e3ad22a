#include "engine/quantize/equalization.h"

#include <algorithm>
#include <cmath>

#include "engine/core/transformed.h"
#include "engine/quantize/weight_rounding.h"

namespace assay {
namespace {

// A channel's factor is its size to the first power, over its weights' size to the second. A first
// power below 1 leaves small channels room for values that the samples never showed.
struct Powers {
  float of_channel;
  float of_weights;
};
constexpr std::array<Powers, 3> kPowers{{{0.5F, 0}, {0.8F, 0}, {0.5F, 0.5F}}};
// Anything smaller beside the largest is taken as this, as it may only have been idle.
constexpr float kLeastSize = 1.0F / 256;
constexpr float kLeastSideShare = 0.25F;
// A channel's range from fewer elements is too often passed by the next sample.
constexpr int64_t kFewestOfChannel = 64;
// Factors may cost a pass over the value, so they must leave at most this share of the error.
constexpr double kWorthwhileShare = 0.6;
// With no reader to judge by, they must do more.
constexpr double kWorthwhileUnreadShare = 0.25;

void make_relative(std::vector<float>& sizes, float least) {
  const float largest = std::ranges::max(sizes);
  for (float& size : sizes) size = largest > 0 ? std::max(size / largest, least) : 1;
}

// The share of the value's range that each channel needs, as all have one zero point.
std::vector<float> channel_sizes(const RoundedValue& value) {
  const Interval span = value.span();
  // A side that is short beside the other, as Gelu's negative one is, has room to grow. Every
  // channel may well reach its end, and would otherwise seem to need the whole range.
  const float least_side = kLeastSideShare * (span.high - span.low);
  const float below = std::max(-span.low, least_side);
  const float above = std::max(span.high, least_side);
  std::vector<float> sizes = transformed(value.channels, [&](const Interval& channel) {
    return least_side > 0 ? std::max(-channel.low / below, channel.high / above) : 0;
  });
  // A channel that was always 0 is no smaller for that, when an input does wake it.
  std::vector<float> active = sizes;
  std::erase(active, 0.0F);
  if (!active.empty()) std::ranges::replace(sizes, 0.0F, upper_median(active));
  make_relative(sizes, kLeastSize);
  return sizes;
}

// Calls `visit(input channel, weights)` for the taps of each filter.
template <class Visitor>
void for_each_kernel(const LinearLayer& layer, Tensor& filters, const Visitor& visit) {
  const int64_t inputs = layer.inputs() / layer.groups;
  auto* taps = filters.data<float>();
  for (int64_t filter = 0; filter < layer.outputs(); ++filter) {
    const int64_t first = filter / (layer.outputs() / layer.groups) * inputs;
    for (int64_t input = first; input < first + inputs; ++input, taps += layer.taps) {
      visit(input, std::span(taps, layer.taps));
    }
  }
}

std::vector<float> weight_sizes(std::span<const ValueReader> readers, size_t channels) {
  std::vector<float> sizes(channels);
  for (const ValueReader& reader : readers) {
    Tensor filters = reader.layer->filters.contiguous();
    for_each_kernel(*reader.layer, filters, [&](int64_t input, std::span<float> taps) {
      for (const float weight : taps) sizes[input] = std::max(sizes[input], std::abs(weight));
    });
  }
  make_relative(sizes, kLeastSize);
  return sizes;
}

// Enough of them to judge factors by.
LinearLayer with_fewer_filters(const ValueReader& reader) {
  constexpr int64_t kEnoughFilters = 384;
  LinearLayer layer = *reader.layer;
  const int64_t step =
      layer.groups == 1 ? std::max<int64_t>(layer.outputs() / kEnoughFilters, 1) : 1;
  layer.filters = layer.filters.slice(0, 0, layer.outputs() / step, step).contiguous();
  return layer;
}

float step_of(const RoundedValue& value, std::span<const float> factors) {
  return quantization_over(value.span(factors), kFixedRuleScheme).scale;
}

double relative_squared_error(const Tensor& actual, const Tensor& exact) {
  const std::span<const float> wanted = exact.values<float>();
  const std::span<const float> got = actual.values<float>();
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    error += std::pow(double{got[i]} - wanted[i], 2);
    size += std::pow(double{wanted[i]}, 2);
  }
  return size > 0 ? error / size : 0;
}

// The reader's outputs on its patches, with both them and its weights rounded.
Tensor rounded_responses(const RoundedValue& value, const ValueReader& reader,
                         std::span<const float> factors, int top, Isa isa) {
  const float step = step_of(value, factors);
  Tensor patches = equalized_patches(reader.patches->judging, factors);
  for (float& element : patches.values<float>()) element = std::rint(element / step) * step;
  const Tensor filters = equalized_layer(*reader.layer, factors).filters;
  return filter_responses(patches, dequantized_filters(round_to_nearest(filters, {}, top)),
                          reader.layer->groups, isa);
}

}  // namespace

std::vector<float> choose_factors(const RoundedValue& value, std::span<const ValueReader> all,
                                  int max_weight, Isa isa) {
  if (value.channels.size() < 2 || value.elements / std::ssize(value.channels) < kFewestOfChannel)
    return {};
  const std::vector<float> sizes = channel_sizes(value);
  const std::vector<float> weights = weight_sizes(all, sizes.size());
  const std::vector<LinearLayer> layers = transformed(all, with_fewer_filters);
  std::vector<ValueReader> readers(all.begin(), all.end());
  for (size_t i = 0; i < readers.size(); ++i) readers[i].layer = &layers[i];
  const std::vector<Tensor> exact = transformed(readers, [&](const ValueReader& one) {
    return filter_responses(one.patches->judging, one.layer->filters, one.layer->groups, isa);
  });
  const auto error_with = [&](std::span<const float> factors) {
    double error = 0;
    for (size_t i = 0; i < readers.size(); ++i) {
      error += relative_squared_error(
          rounded_responses(value, readers[i], factors, max_weight, isa), exact[i]);
    }
    if (!readers.empty()) return error;
    const double step = step_of(value, factors);
    for (size_t i = 0; i < sizes.size(); ++i) {
      error += std::pow(factors.empty() ? step : step * factors[i], 2);
    }
    return error;
  };
  std::vector<float> best;
  double least = error_with({}) * (readers.empty() ? kWorthwhileUnreadShare : kWorthwhileShare);
  for (const Powers& powers : kPowers) {
    std::vector<float> factors(sizes.size());
    for (size_t i = 0; i < sizes.size(); ++i) {
      factors[i] = std::pow(sizes[i], powers.of_channel) / std::pow(weights[i], powers.of_weights);
    }
    make_relative(factors, 0);
    if (const double error = error_with(factors); error < least) {
      least = error;
      best = std::move(factors);
    }
  }
  return best;
}

LinearLayer equalized_layer(const LinearLayer& layer, std::span<const float> factors) {
  LinearLayer scaled = layer;
  if (factors.empty()) return scaled;
  scaled.filters = layer.filters.clone();
  for_each_kernel(layer, scaled.filters, [&](int64_t input, std::span<float> taps) {
    for (float& weight : taps) weight *= factors[input];
  });
  return scaled;
}

Tensor equalized_patches(const Tensor& patches, std::span<const float> factors) {
  Tensor scaled = patches.clone();
  if (factors.empty()) return scaled;
  const int64_t taps = patches.shape()[1] / std::ssize(factors);
  auto* element = scaled.data<float>();
  for (int64_t patch = 0; patch < patches.shape()[0]; ++patch) {
    for (const float factor : factors) {
      for (int64_t tap = 0; tap < taps; ++tap) *element++ /= factor;
    }
  }
  return scaled;
}

}  // namespace assay
