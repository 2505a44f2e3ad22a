#include "engine/tuning/trial_layer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <utility>

#include "assay/core/timing.h"
#include "engine/core/thread_team.h"

namespace assay {
namespace {

// These estimate an error to within about a tenth.
constexpr int64_t kSampledOutputs = 256;
// Longer sums get fewer samples, so that the reference takes a moment.
constexpr int64_t kMostSampledTerms = 1 << 24;

Tensor uniform_trial_values(Shape shape, std::mt19937_64& random) {
  Tensor tensor(DType::Float32, std::move(shape));
  for (float& value : tensor.values<float>()) {
    value = static_cast<float>(static_cast<int32_t>(random())) * 0x1p-31F;
  }
  return tensor;
}

// The taps that reach one output along an axis, each with the input that it reads.
std::vector<std::pair<int64_t, int64_t>> taps_reaching(int64_t output, const WindowAxis& axis,
                                                       bool transposed) {
  std::vector<std::pair<int64_t, int64_t>> taps;
  for (int64_t tap = 0; tap < axis.kernel; ++tap) {
    const int64_t shift = tap * axis.dilation - axis.pad_begin;
    if (transposed && (output - shift) % axis.stride != 0) continue;
    const int64_t input =
        transposed ? (output - shift) / axis.stride : output * axis.stride + shift;
    if (input >= 0 && input < axis.input) taps.emplace_back(tap, input);
  }
  return taps;
}

}  // namespace

TrialLayer::TrialLayer(const ConvolutionGeometry& geometry, Scheme scheme, Target target,
                       uint64_t seed)
    : geometry_(geometry),
      target_(std::move(target)),
      options_{.scheme = scheme},
      output_(DType::Float32, {geometry.output_pixels(), geometry.out_channels}) {
  std::mt19937_64 random(seed);
  input_ = uniform_trial_values({geometry.input_pixels(), geometry.in_channels}, random);
  weights_ = uniform_trial_values(geometry.weights_shape(), random);
  // Mostly small, as trained weights are. That decides which tiles an int8 layer can take.
  for (float& weight : weights_.values<float>()) weight *= weight * weight;
  options_.bias = uniform_trial_values({geometry.out_channels}, random).to_vector<float>();
  if (is_quantized(scheme)) {
    const int32_t middle = int32_t{1} << (scheme_bits(scheme) - 1);
    options_.input_quantization = {1.0F / static_cast<float>(middle - 1), middle};
  }
  // The first and the last output are in corners, where padding and partial tiles are.
  samples_ = {plain_sum(0), plain_sum(output_.size() - 1)};
  const int64_t terms = geometry.taps() * geometry.group_inputs();
  while (std::ssize(samples_) < std::min(kSampledOutputs, kMostSampledTerms / terms)) {
    samples_.push_back(plain_sum(static_cast<int64_t>(random() % output_.size())));
  }
}

Convolution TrialLayer::prepare(const ConvolutionMethod& method) const {
  ConvolutionOptions options = options_;
  options.method = method;
  return {geometry_, weights_, options, target_};
}

double TrialLayer::measure_error(const Convolution& convolution) {
  const std::span<float> outputs = output_.values<float>();
  std::ranges::fill(outputs, NAN);
  run(convolution);
  if (!std::ranges::all_of(outputs, [](float value) { return std::isfinite(value); })) {
    return HUGE_VAL;
  }
  double errors = 0;
  double sums = 0;
  double terms = 0;
  for (const SampledOutput& sample : samples_) {
    errors += std::pow(outputs[sample.index] - sample.sum, 2);
    sums += sample.sum * sample.sum;
    terms += sample.squared_terms;
  }
  // The two agree on average. With few outputs, the sums alone may cancel by chance.
  return std::sqrt(errors / std::max(sums, terms));
}

void TrialLayer::warm_buffers() {
  rewrite(output_.raw(), output_.layout().bytes());
  rewrite(scratch_.data(), scratch_.size());
}

double TrialLayer::time_run_ms(const Convolution& convolution) {
  const ThreadTeam team(target_.threads);  // As in a skeleton.
  rewrite(input_.raw(), input_.layout().bytes());
  const Stopwatch stopwatch;
  run(convolution);
  return stopwatch.elapsed_ms();
}

TrialLayer::SampledOutput TrialLayer::plain_sum(int64_t index) const {
  const ConvolutionGeometry& layer = geometry_;
  const auto& [height, width] = layer.window;
  int64_t rest = index;
  const auto take = [&](int64_t extent) { return std::exchange(rest, rest / extent) % extent; };
  const int64_t channel = take(layer.out_channels);
  const auto columns = taps_reaching(take(width.output), width, layer.transposed);
  const auto rows = taps_reaching(take(height.output), height, layer.transposed);
  const auto planes = taps_reaching(take(layer.depth.output), layer.depth, layer.transposed);
  const int64_t image = rest;

  const int64_t inputs = layer.group_inputs();
  const float* group = input_.data<float>() + channel / layer.group_outputs() * inputs;
  const float* filter = weights_.data<float>() + channel * inputs * layer.taps();
  const double bias = options_.bias[channel];
  SampledOutput sample{index, bias, bias * bias};
  for (const auto& [tap_z, z] : planes) {
    for (const auto& [tap_y, y] : rows) {
      for (const auto& [tap_x, x] : columns) {
        const int64_t pixel =
            ((image * layer.depth.input + z) * height.input + y) * width.input + x;
        const int64_t tap = (tap_z * height.kernel + tap_y) * width.kernel + tap_x;
        for (int64_t c = 0; c < inputs; ++c) {
          const double term =
              double{group[pixel * layer.in_channels + c]} * filter[c * layer.taps() + tap];
          sample.sum += term;
          sample.squared_terms += term * term;
        }
      }
    }
  }
  return sample;
}

void TrialLayer::run(const Convolution& convolution) {
  if (const size_t bytes = convolution.scratch_bytes(); bytes > scratch_.size()) {
    scratch_ = AlignedBuffer(bytes);
    std::memset(scratch_.data(), 0, bytes);
  }
  convolution.run(input_.data<float>(), output_.data<float>(), scratch_.data());
}

void TrialLayer::rewrite(std::byte* data, size_t bytes) const {
  const int threads = target_.threads;
  parallel_for(threads, threads, [&](int64_t part, int /*worker*/) {
    volatile std::byte* lines = data;
    const size_t end = bytes * (part + 1) / threads;
    for (size_t at = bytes * part / threads; at < end; at += kAlignment) lines[at] = lines[at];
  });
}

}  // namespace assay
