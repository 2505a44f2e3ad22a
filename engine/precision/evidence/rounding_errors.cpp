#include "engine/precision/evidence/rounding_errors.h"

#include <algorithm>
#include <cmath>

#include "assay/core/aligned_buffer.h"

namespace assay {
namespace {

// The median channel is then left with 5 of its 8 bits.
constexpr double kLeastOutlierRatio = 8;
// About as many bars as a chart can tell apart.
constexpr int64_t kMostListedChannels = 128;

// Calls `visit(channel, first, count)` for each run of elements of one channel.
template <class Visit>
void for_each_channel_run(const Tensor& tensor, int axis, const Visit& visit) {
  if (axis < 0) axis += tensor.rank();
  int64_t run = 1;
  for (int inner = axis + 1; inner < tensor.rank(); ++inner) run *= tensor.shape()[inner];
  const int64_t channels = tensor.shape()[axis];
  for (int64_t first = 0, channel = 0; first < tensor.size(); first += run) {
    visit(channel, first, run);
    if (++channel == channels) channel = 0;
  }
}

}  // namespace

Tensor as_layer_sees(const Tensor& input, const NodePlan& plan, int channel_axis, bool rounds) {
  Tensor seen = input.clone();
  auto* values = seen.data<float>();
  const auto low = static_cast<float>(-plan.input.zero_point);
  const auto high = static_cast<float>(kQuantizedMax - plan.input.zero_point);
  const auto convert = [&](int64_t channel, int64_t first, int64_t count) {
    const float step =
        plan.input.scale * (plan.input_factors.empty() ? 1 : plan.input_factors[channel]);
    for (float& value : std::span(values + first, count)) {
      value = std::clamp(value, low * step, high * step);
      if (rounds) value = std::rint(value / step) * step;
    }
  };
  if (plan.input_factors.empty()) {
    convert(0, 0, seen.size());
  } else {
    for_each_channel_run(seen, channel_axis, convert);
  }
  return seen;
}

std::vector<double> channel_errors(const Tensor& actual, const Tensor& reference, int axis) {
  if (reference.rank() <= std::max(axis, 0)) return {};
  std::vector<double> sums(reference.shape()[axis < 0 ? axis + reference.rank() : axis]);
  const auto* got = actual.data<float>();
  const auto* wanted = reference.data<float>();
  for_each_channel_run(reference, axis, [&](int64_t channel, int64_t first, int64_t count) {
    for (int64_t i = first; i < first + count; ++i) {
      const double error = double{got[i]} - wanted[i];
      if (std::isfinite(error)) sums[channel] += error * error;
    }
  });
  return sums;
}

double outlier_ratio(const RoundedValue& value, std::span<const float> factors) {
  std::vector<double> peaks;
  for (size_t channel = 0; channel < value.channels.size(); ++channel) {
    const auto [low, high] = value.channels[channel];
    const double peak = std::max(-low, high) / (factors.empty() ? 1 : factors[channel]);
    // A dead channel loses nothing.
    if (peak > 0) peaks.push_back(peak);
  }
  if (peaks.empty()) return 1;
  std::ranges::sort(peaks);
  return peaks.back() / peaks[(peaks.size() - 1) / 2];
}

void attribute_errors(const ErrorStages& stages, double input_ratio, double output_ratio,
                      RoundingErrors& errors) {
  // One rounding can happen to undo a little of another.
  const double input = std::max(stages.input - stages.clipped, 0.0);
  const double weights = std::max(stages.weights - stages.input, 0.0);
  const double sums = std::max(stages.sums - stages.weights, 0.0);
  const double all = stages.clipped + input + weights + sums;
  errors.outlier_ratio = sums > input ? output_ratio : input_ratio;
  if (!(all > 0) || std::isinf(all)) return;
  errors.clipping_share = stages.clipped / all;
  errors.weights_share = weights / all;
  if (std::max(stages.clipped, weights) > input + sums) {
    errors.cause = stages.clipped > weights ? ErrorCause::Clipping : ErrorCause::Weights;
  } else if (errors.outlier_ratio >= kLeastOutlierRatio) {
    errors.cause = ErrorCause::OutlierChannels;
  }
}

void list_channels(std::span<const double> squared_errors, double energy, RoundingErrors& errors) {
  const int64_t channels = std::ssize(squared_errors);
  if (channels == 0 || !(energy > 0)) return;
  errors.channels_each = ceil_div(channels, kMostListedChannels);
  errors.by_channel.assign(ceil_div(channels, errors.channels_each), 0);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double error =
        std::sqrt(squared_errors[channel] * static_cast<double>(channels) / energy);
    float& entry = errors.by_channel[channel / errors.channels_each];
    entry = std::max(entry, static_cast<float>(error));
  }
}

}  // namespace assay
