#include "tests/engine/kernels/convolution_case.h"

#include <algorithm>
#include <cmath>

namespace assay::test {
namespace {

/// The sums alone. Doubles hold every sum of levels exactly.
std::vector<double> naive_sums(const ConvolutionGeometry& layer, const std::vector<float>& input,
                               const std::vector<float>& weights) {
  const auto& [h, w] = layer.window;
  const int64_t inputs = layer.in_channels / layer.groups;
  const int64_t outputs = layer.out_channels / layer.groups;
  std::vector<double> sums;
  for (int64_t pixel = 0; pixel < layer.batch * h.output * w.output; ++pixel) {
    const int64_t image = pixel / w.output / h.output;
    for (int64_t k = 0; k < layer.out_channels; ++k) {
      double sum = 0;
      for (int64_t i = 0; i < h.kernel; ++i) {
        for (int64_t j = 0; j < w.kernel; ++j) {
          const int64_t y = pixel / w.output % h.output * h.stride - h.pad_begin + i * h.dilation;
          const int64_t x = pixel % w.output * w.stride - w.pad_begin + j * w.dilation;
          if (y < 0 || y >= h.input || x < 0 || x >= w.input) continue;
          const int64_t first =
              ((image * h.input + y) * w.input + x) * layer.in_channels + k / outputs * inputs;
          for (int64_t c = 0; c < inputs; ++c) {
            sum += double{input[first + c]} *
                   weights[((k * inputs + c) * h.kernel + i) * w.kernel + j];
          }
        }
      }
      sums.push_back(sum);
    }
  }
  return sums;
}

}  // namespace

ConvolutionCase::ConvolutionCase(const ConvolutionGeometry& shape, Dice& dice)
    : geometry(shape),
      input(dice.floats(shape.batch * shape.window.height.input * shape.window.width.input *
                        shape.in_channels)),
      weights(dice.floats(shape.out_channels * terms())) {
  // Narrow enough that some inputs clamp.
  options.input_quantization = {1.0F / 150, static_cast<int32_t>(dice.among({0, 77, 128, 255}))};
  if (dice.between(0, 3) > 0) options.bias = dice.floats(shape.out_channels);
}

int64_t ConvolutionCase::terms() const {
  return geometry.in_channels / geometry.groups * geometry.window.height.kernel *
         geometry.window.width.kernel;
}

std::vector<float> ConvolutionCase::run(Scheme scheme, ConvolutionAlgorithm algorithm,
                                        const Target& target) const {
  const auto& [h, w] = geometry.window;
  const Tensor filters = Tensor::from_values(weights).reshape(
      {geometry.out_channels, geometry.in_channels / geometry.groups, h.kernel, w.kernel});
  const auto packed = pack_weights(filters, geometry.groups, scheme, target);
  ConvolutionOptions chosen = options;
  chosen.algorithm = algorithm;
  return on_any_threads(target, [&](const Target& threaded) {
    const Convolution layer(geometry, packed, chosen, threaded);
    return run_kernel(
        geometry.batch * h.output * w.output * geometry.out_channels, layer.scratch_bytes(),
        [&](float* output, std::byte* scratch) { layer.run(input.data(), output, scratch); });
  });
}

std::vector<double> ConvolutionCase::fp32_reference() const {
  std::vector<double> results = naive_sums(geometry, input, weights);
  for (size_t i = 0; i < results.size(); ++i) {
    const double bias = options.bias.empty() ? 0 : options.bias[i % geometry.out_channels];
    results[i] = activated(options.activation, results[i] + bias);
  }
  return results;
}

std::vector<double> ConvolutionCase::int8_reference() const {
  const float scale = options.input_quantization.scale;
  const auto zero = static_cast<float>(options.input_quantization.zero_point);
  std::vector<float> levels = input;
  for (float& x : levels) x = std::clamp(std::rint(x * (1 / scale)) + zero, 0.0F, 255.0F) - zero;

  std::vector<float> weight_levels = weights;
  std::vector<float> steps;
  for (int64_t k = 0; k < geometry.out_channels; ++k) {
    const std::span<float> filter(&weight_levels[k * terms()], terms());
    float largest = 0;
    for (const float weight : filter) largest = std::max(largest, std::abs(weight));
    const float step = largest / 127;
    for (float& x : filter) x = step == 0 ? 0 : std::clamp(std::rint(x / step), -127.0F, 127.0F);
    steps.push_back(step);
  }

  std::vector<double> results = naive_sums(geometry, levels, weight_levels);
  for (size_t i = 0; i < results.size(); ++i) {
    const size_t k = i % geometry.out_channels;
    // Volatile, so that no compiler fuses the product with the sum.
    const volatile float real = static_cast<float>(results[i]) * (scale * steps[k]);
    results[i] = activated(options.activation, real + (options.bias.empty() ? 0 : options.bias[k]));
  }
  return results;
}

}  // namespace assay::test
