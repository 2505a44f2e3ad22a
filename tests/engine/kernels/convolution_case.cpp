#include "tests/engine/kernels/convolution_case.h"

#include <algorithm>
#include <cmath>

namespace assay::test {
namespace {

/// A tap, and the input that it takes to one output.
struct Link {
  int64_t tap;
  int64_t input;
};

std::vector<Link> links_to(const WindowAxis& axis, bool transposed, int64_t output) {
  std::vector<Link> links;
  for (int64_t tap = 0; tap < axis.kernel; ++tap) {
    const int64_t shift = tap * axis.dilation - axis.pad_begin;
    if (transposed && (output - shift) % axis.stride != 0) continue;
    const int64_t input =
        transposed ? (output - shift) / axis.stride : output * axis.stride + shift;
    if (input >= 0 && input < axis.input) links.push_back({tap, input});
  }
  return links;
}

/// The sums alone. Doubles hold every sum of quantised values exactly.
std::vector<double> naive_sums(const ConvolutionGeometry& layer, const std::vector<float>& input,
                               const std::vector<float>& weights) {
  const auto& [h, w] = layer.window;
  const WindowAxis& d = layer.depth;
  const int64_t inputs = layer.group_inputs();
  std::vector<double> sums(layer.output_pixels() * layer.out_channels);
  for (int64_t pixel = 0; pixel < layer.output_pixels(); ++pixel) {
    const int64_t plane = pixel / w.output / h.output;
    for (const Link z : links_to(d, layer.transposed, plane % d.output)) {
      for (const Link y : links_to(h, layer.transposed, pixel / w.output % h.output)) {
        for (const Link x : links_to(w, layer.transposed, pixel % w.output)) {
          const int64_t source =
              ((plane / d.output * d.input + z.input) * h.input + y.input) * w.input + x.input;
          const int64_t tap = (z.tap * h.kernel + y.tap) * w.kernel + x.tap;
          for (int64_t k = 0; k < layer.out_channels; ++k) {
            const int64_t first = source * layer.in_channels + k / layer.group_outputs() * inputs;
            for (int64_t c = 0; c < inputs; ++c) {
              sums[pixel * layer.out_channels + k] +=
                  double{input[first + c]} * weights[(k * inputs + c) * layer.taps() + tap];
            }
          }
        }
      }
    }
  }
  return sums;
}

float step_of(const ChannelQuantization& rounding, size_t channel) {
  return (rounding.factors.empty() ? 1 : rounding.factors.at(channel)) *
         rounding.quantization.scale;
}

float rounded(float x, const std::optional<ChannelQuantization>& rounding, size_t channel) {
  if (!rounding) return x;
  // Volatile, so that no compiler fuses the product with a sum.
  const volatile float product = steps_in(x, *rounding, channel) * step_of(*rounding, channel);
  return product;
}

}  // namespace

float steps_in(float x, const ChannelQuantization& rounding, size_t channel, float quantized_max) {
  const auto least = static_cast<float>(-rounding.quantization.zero_point);
  return std::clamp(std::rint(x * (1 / step_of(rounding, channel))), least, least + quantized_max);
}

ConvolutionCase::ConvolutionCase(const ConvolutionGeometry& shape, Dice& dice)
    : geometry(shape),
      input(dice.floats(shape.input_pixels() * shape.in_channels)),
      weights(dice.floats(shape.out_channels * terms())) {
  // Narrow enough that some inputs clamp.
  options.input_quantization = {1.0F / 150, static_cast<int32_t>(dice.among({0, 77, 128, 255}))};
  if (dice.between(0, 3) > 0) options.bias = dice.floats(shape.out_channels);
}

int64_t ConvolutionCase::terms() const { return geometry.group_inputs() * geometry.taps(); }

std::vector<float> ConvolutionCase::run(Scheme scheme, const ConvolutionMethod& method,
                                        const Target& target) const {
  const Tensor filters = Tensor::from_values(weights).reshape(geometry.weights_shape());
  ConvolutionOptions chosen = options;
  chosen.scheme = scheme;
  chosen.method = method;
  WeightStore store;
  std::vector<Convolution> layers;  // Kept, so that they share their weights.
  return on_any_threads(target, [&](const Target& threaded) {
    const Convolution& layer = layers.emplace_back(geometry, filters, chosen, threaded, &store);
    return run_kernel(geometry.output_pixels() * geometry.out_channels, layer.scratch_bytes(),
                      [&](float* output, std::byte* scratch) {
                        layer.run(input.data(), output, scratch,
                                  residual.empty() ? nullptr : residual.data());
                      });
  });
}

std::vector<double> ConvolutionCase::fp32_reference() const {
  std::vector<double> results = naive_sums(geometry, input, weights);
  for (size_t i = 0; i < results.size(); ++i) {
    const double bias = options.bias.empty() ? 0 : options.bias[i % geometry.out_channels];
    results[i] =
        activated(options.activation, results[i] + bias + (residual.empty() ? 0 : residual[i]));
  }
  return results;
}

std::vector<double> ConvolutionCase::integer_reference(float quantized_max,
                                                       float top_weight) const {
  const float scale = options.input_quantization.scale;
  const ChannelQuantization rounding{options.input_quantization, options.input_factors};
  std::vector<float> integers = input;
  for (size_t i = 0; i < integers.size(); ++i)
    integers[i] = steps_in(input[i], rounding, i % geometry.in_channels, quantized_max);

  std::vector<float> weight_integers = weights;
  std::vector<float> steps;
  for (int64_t k = 0; k < geometry.out_channels; ++k) {
    const std::span<float> filter(&weight_integers[k * terms()], terms());
    float largest = 0;
    for (const float weight : filter) largest = std::max(largest, std::abs(weight));
    const float step = largest / top_weight;
    for (float& x : filter)
      x = step == 0 ? 0 : std::clamp(std::rint(x / step), -top_weight, top_weight);
    steps.push_back(step);
  }

  std::vector<double> results = naive_sums(geometry, integers, weight_integers);
  for (size_t i = 0; i < results.size(); ++i) {
    const size_t k = i % geometry.out_channels;
    // Volatile, so that no compiler fuses the product with the sum.
    const volatile float real = static_cast<float>(results[i]) * (scale * steps[k]);
    const float biased =
        rounded(real + (options.bias.empty() ? 0 : options.bias[k]), options.rounding, k);
    results[i] = activated(
        options.activation,
        residual.empty() ? biased : biased + rounded(residual[i], options.residual_rounding, k));
  }
  return results;
}

}  // namespace assay::test
