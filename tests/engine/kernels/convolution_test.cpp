#include <algorithm>
#include <cmath>
#include <map>

#include "assay/core/aligned_buffer.h"
#include "tests/engine/kernels/convolution_case.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;
using namespace assay::test;

namespace {

std::vector<float> some_factors(int64_t channels, Dice& dice) {
  std::vector<float> factors = dice.floats(channels);
  for (float& factor : factors) factor = 0.1F + std::abs(factor);
  return factors;
}

template <class Number>
std::vector<uint8_t> bytes_of(const std::vector<Number>& values,
                              const ChannelQuantization& rounding, int64_t channels) {
  std::vector<uint8_t> bytes(quantized_bytes(std::ssize(values)));
  for (size_t i = 0; i < values.size(); ++i) {
    const float steps = steps_in(static_cast<float>(values[i]), rounding, i % channels);
    bytes[i] = static_cast<int>(steps) + rounding.quantization.zero_point;
  }
  return bytes;
}

ConvolutionGeometry odd_layer(Dice& dice) {
  ConvolutionGeometry layer{.batch = dice.among({1, 1, 2, 3})};
  switch (dice.between(0, 5)) {
    case 0:  // Depthwise.
      layer.groups = layer.in_channels = dice.among({2, 7, 8, 17, 24, 35});
      layer.out_channels = layer.groups * dice.among({1, 1, 1, 2, 3});
      layer.window = {dice.window_axis(5), dice.window_axis(27)};
      return layer;
    case 1:
      layer.groups = dice.between(2, 3);
      layer.in_channels = layer.groups * dice.between(2, 9);
      layer.out_channels = layer.groups * dice.among({1, 4, 9, 17});
      break;
    case 2:  // Several groups to a vector.
      layer.in_channels = layer.out_channels = dice.among({16, 32});
      layer.groups = layer.in_channels / dice.among({2, 4, 8});
      break;
    case 3:  // Few outputs.
      layer.groups = dice.among({1, 1, 2});
      layer.in_channels = layer.groups * dice.among({32, 45, 67});
      layer.out_channels = layer.groups * dice.between(1, 4);
      break;
    default:
      layer.in_channels = dice.among({1, 2, 3, 4, 8, 13, 17});
      layer.out_channels = dice.among({1, 6, 8, 9, 16, 24, 31, 47, 64, 70});
  }
  layer.window.width = dice.window_axis(9);
  if (dice.between(0, 4) > 0) layer.window.height = dice.window_axis(4);
  return layer;
}

WindowAxis transposed_axis(Dice& dice) {
  WindowAxis axis{dice.between(1, 4), 0, dice.between(1, 5), dice.between(1, 4),
                  dice.between(1, 3)};
  const int64_t whole =
      (axis.input - 1) * axis.stride + axis.span() + dice.between(0, axis.stride - 1);
  axis.pad_begin = dice.between(0, std::min<int64_t>(whole - 1, 3));
  axis.pad_end = dice.between(0, std::min<int64_t>(whole - 1 - axis.pad_begin, 3));
  axis.output = whole - axis.pad_begin - axis.pad_end;
  return axis;
}

/// Transposed, 3-D, or both.
ConvolutionGeometry composite_layer(Dice& dice) {
  ConvolutionGeometry layer = odd_layer(dice);
  layer.batch = dice.between(1, 2);
  layer.transposed = dice.between(0, 2) > 0;
  if (!layer.transposed) {
    layer.window = {dice.window_axis(3), dice.window_axis(4)};
    if (dice.between(0, 2) == 0) layer.window = {same_axis(5, 3), same_axis(4, 3)};
    layer.depth = dice.window_axis(3);
    return layer;
  }
  const int64_t rank = dice.among({1, 2, 2, 3});
  layer.window = {rank > 1 ? transposed_axis(dice) : WindowAxis{}, transposed_axis(dice)};
  if (rank > 2) layer.depth = transposed_axis(dice);
  return layer;
}

/// Of stride 1, which Winograd and FFT take.
ConvolutionGeometry transformable_layer(Dice& dice) {
  const auto axis = [&](int64_t kernel) {
    WindowAxis result{0, dice.between(1, 14), kernel, 1, dice.among({1, 1, 1, 2, 3})};
    const int64_t padded = result.output + result.span() - 1;
    result.pad_begin = dice.between(0, std::min(padded - 1, result.span()));
    result.pad_end = dice.between(0, std::min(padded - 1 - result.pad_begin, result.span()));
    result.input = padded - result.pad_begin - result.pad_end;
    return result;
  };
  ConvolutionGeometry layer{dice.among({1, 1, 2}), dice.among({1, 3, 8, 13, 19}),
                            dice.among({1, 7, 16, 23})};
  const int64_t kernel = dice.among({2, 3, 3, 3, 5, 5, 7, 9});
  layer.window = {axis(kernel), axis(dice.between(0, 4) > 0 ? kernel : dice.between(1, 6))};
  if (dice.between(0, 5) == 0) layer.window.height = {};
  if (dice.between(0, 3) == 0) {
    layer.groups = layer.in_channels = layer.out_channels = dice.among({2, 7, 16, 37});
  }
  return layer;
}

/// Of stride 2 or with groups, in the forms that Winograd takes.
ConvolutionGeometry unusual_winograd_layer(Dice& dice) {
  const int64_t groups = dice.among({1, 1, 2, 3});
  const int64_t kernel = groups == 1 ? dice.among({5, 7}) : dice.among({3, 5});
  const auto axis = [&] {
    WindowAxis result{dice.between(kernel, 21), 0, kernel,
                      groups == 1 ? 2 : 1,      1, dice.between(0, 4),
                      dice.between(0, 3)};
    result.output = (result.input + result.pad_begin + result.pad_end - kernel) / result.stride + 1;
    return result;
  };
  return {dice.between(1, 2),
          groups * dice.among({2, 3, 5}),
          groups * dice.among({16, groups == 1 ? 7 : 48}),
          groups,
          {axis(), axis()}};
}

/// Layers large enough to be cut up in each of the ways that the drivers have.
std::vector<ConvolutionGeometry> large_layers() {
  return {
      {1, 3, 8, 1, {{61, 31, 3, 2, 1, 1, 1}, {131, 66, 3, 2, 1, 1, 1}}},   // Bands of rows.
      {1, 2, 5, 1, {{}, same_axis(5003, 3)}},                              // Parts of a row.
      {2, 12, 20, 1, {same_axis(23, 1), same_axis(29, 1)}},                // Flattened.
      {1, 1000, 19, 1, {same_axis(2, 3), same_axis(4, 3)}},                // Blocks of a sum.
      {1, 700, 150, 1, {}},                                                // One row.
      {1, 64, 132, 2, {same_axis(7, 3), same_axis(7, 3)}},                 // Shared panels.
      {1, 5, 9, 1, {same_axis(37, 3), same_axis(70, 3)}},                  // Blocks of tiles.
      {1, 35, 135, 1, {same_axis(6, 3), same_axis(5, 3)}},                 // Chunks of channels.
      {1, 3, 5, 1, {{30, 30, 3, 1, 40, 40, 40}, {50, 8, 2, 7, 3, 2, 2}}},  // A slab for each tap.
      {1, 128, 8, 2, {same_axis(5, 3), same_axis(6, 3)}},  // Pixels that are staged apart.
      {2, 150, 20, 1, {{15, 15, 3, 1, 7, 7, 7}, {19, 19, 3, 1, 7, 7, 7}}},  // Mostly padding.
      {1, 40, 40, 40, {same_axis(33, 3), same_axis(35, 3)}},
      {1, 9, 9, 9, {{}, same_axis(4001, 5)}}};
}

std::vector<ConvolutionCase> property_cases() {
  Dice dice(1);
  std::vector<ConvolutionCase> cases;
  for (const ConvolutionGeometry& layer : large_layers()) cases.emplace_back(layer, dice);
  for (int i = 0; i < 120; ++i) cases.emplace_back(odd_layer(dice), dice);
  for (int i = 0; i < 30; ++i) cases.emplace_back(composite_layer(dice), dice);
  for (int i = 0; i < 40; ++i) cases.emplace_back(transformable_layer(dice), dice);
  for (ConvolutionCase& layer : cases) {
    layer.options.activation = dice.activation();
    if (Convolution::supports_residual(layer.geometry) && dice.between(0, 2) == 0) {
      layer.residual = dice.floats(layer.geometry.output_pixels() * layer.geometry.out_channels);
    }
  }
  for (int i = 0; i < 10; ++i) {
    ConvolutionCase& layer = cases.emplace_back(unusual_winograd_layer(dice), dice);
    if (Convolution::supports_residual(layer.geometry))
      layer.residual = dice.floats(layer.geometry.output_pixels() * layer.geometry.out_channels);
  }
  // Long depthwise strips.
  cases.emplace_back(ConvolutionGeometry{1, 17, 17, 17, {same_axis(3, 9), same_axis(47, 13)}},
                     dice);
  return cases;
}

/// One layer of each kind.
std::vector<ConvolutionCase> small_cases() {
  Dice dice(2);
  const Window window{same_axis(5, 3), same_axis(11, 3)};
  return {{{2, 5, 19, 1, window}, dice},
          {{1, 6, 10, 2, window}, dice},
          {{1, 11, 11, 11, window}, dice},
          {{1, 3, 6, 3, window}, dice},
          {{7, 21, 9, 1, {}}, dice}};
}

/// Rounding errors grow with the sums, and with the square root of their length.
double fp32_tolerance(const ConvolutionCase& layer) { return 1e-6 + 1e-7 * layer.terms(); }

/// ‖actual − expected‖₂ / ‖expected‖₂, where that norm is taken to be at least 1.
double l2_error(const std::vector<float>& actual, const std::vector<double>& expected) {
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(actual.at(i) - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  return std::sqrt(error / std::max(norm, 1.0));
}

}  // namespace

class ConvolutionTest : public QObject {
  Q_OBJECT

  static void verify_int8_is_exact(const std::vector<ConvolutionCase>& cases,
                                   bool with_tiles = true) {
    QFETCH_GLOBAL(Target, target);
    for (size_t i = 0; i < cases.size(); ++i) {
      const std::vector<double> expected = cases[i].int8_reference();
      for (const ConvolutionMethod& method : candidate_methods(cases[i].geometry, Scheme::Int8)) {
        if (method.tile != TileSize{} && !with_tiles) continue;
        ASSAY_VERIFY_CLOSE(i, cases[i].run(Scheme::Int8, method, target), expected, 0);
      }
    }
  }

 private slots:
  void initTestCase_data() { add_path_rows(); }

  void fp32_matches_the_reference() {
    QFETCH_GLOBAL(Target, target);
    int place = 0;
    std::map<ConvolutionAlgorithm, int> runs;
    for (const ConvolutionCase& layer : property_cases()) {
      const std::vector<double> expected = layer.fp32_reference();
      for (const ConvolutionMethod& method : candidate_methods(layer.geometry, Scheme::Fp32)) {
        const std::vector<float> results = layer.run(Scheme::Fp32, method, target);
        if (method.tile == TileSize{})
          ASSAY_VERIFY_CLOSE(place, results, expected, fp32_tolerance(layer));
        const double error = l2_error(results, expected);
        QVERIFY2(error < 2e-5, fmt::format("case {}, {} {}: {}", place,
                                           kConvolutionAlgorithmNames.name(method.algorithm),
                                           method.tile.width, error)
                                   .c_str());
        ++runs[method.algorithm];
      }
      ++place;
    }
    for (const ConvolutionAlgorithm algorithm : convolution_algorithms())
      QVERIFY(runs[algorithm] > 40);
  }

  void winograd_takes_large_kernels_of_stride_2_and_wide_groups() {
    Dice dice(14);
    for (int i = 0; i < 10; ++i) {
      const ConvolutionGeometry layer = unusual_winograd_layer(dice);
      QCOMPARE(convolution_obstacle(layer, Scheme::Fp32, ConvolutionAlgorithm::Winograd), "");
      QVERIFY(!convolution_obstacle(layer, Scheme::Int8, ConvolutionAlgorithm::Winograd).empty());
    }
  }

  void long_kernels_go_through_long_transforms() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(6);
    for (const ConvolutionGeometry& shape :
         {ConvolutionGeometry{1, 3, 2, 1, {{}, same_axis(900, 201)}},
          ConvolutionGeometry{1, 3, 3, 3, {same_axis(40, 31), same_axis(36, 31)}}}) {
      const ConvolutionCase layer(shape, dice);
      const auto results = layer.run(Scheme::Fp32, {ConvolutionAlgorithm::FftBased}, target);
      QVERIFY(l2_error(results, layer.fp32_reference()) < 2e-6);
    }
  }

  void fft_keeps_channels_of_different_sizes_apart() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(9);
    for (const int64_t groups : {1, 6}) {
      // Input 0 is huge and its weights tiny, and output 2's weights are huge.
      ConvolutionCase layer({1, 6, 6, groups, {same_axis(20, 9), same_axis(21, 9)}}, dice);
      layer.options.bias = {};
      for (size_t i = 0; i < layer.input.size(); i += 6) layer.input[i] *= 1e6F;
      for (int64_t i = 0; i < std::ssize(layer.weights); ++i) {
        if (groups == 1 && i / 81 % 6 == 0) layer.weights[i] *= 1e-6F;
        if (i / layer.terms() == 2) layer.weights[i] *= 1e6F;
      }
      if (groups > 1) layer.input[4] = kNan;
      const std::vector<double> expected = layer.fp32_reference();
      const auto results = layer.run(Scheme::Fp32, {ConvolutionAlgorithm::FftBased}, target);
      for (size_t i = 1; i < results.size(); i += 2)
        QVERIFY(std::abs(results[i] - expected[i]) < 1e-4);
    }
  }

  void int8_is_exact() {
    std::vector<ConvolutionCase> cases = property_cases();
    for (ConvolutionCase& layer : cases) layer.options.activation = {};
    verify_int8_is_exact(cases);
  }

  void int8_is_exact_where_a_zero_point_of_0_lets_padding_be_left_out() {
    std::vector<ConvolutionCase> cases = property_cases();
    for (ConvolutionCase& layer : cases) {
      layer.options.activation = {};
      layer.options.input_quantization.zero_point = 0;
    }
    verify_int8_is_exact(cases, false);
  }

  void results_and_residuals_are_rounded_before_they_are_added() {
    Dice dice(11);
    std::vector<ConvolutionCase> cases = property_cases();
    std::erase_if(cases, [](const ConvolutionCase& layer) { return layer.geometry.transposed; });
    for (ConvolutionCase& layer : cases) {
      layer.options.activation = {};
      const int64_t channels = layer.geometry.out_channels;
      layer.options.rounding = {{0.02F, 100}, some_factors(channels, dice)};
      if (dice.between(0, 2) > 0)
        layer.options.residual_rounding = {{0.01F, 60}, some_factors(channels, dice)};
    }
    verify_int8_is_exact(cases);
  }

  void factors_give_each_input_channel_a_scale_of_its_own() {
    Dice dice(12);
    std::vector<ConvolutionCase> cases = property_cases();
    std::erase_if(cases, [](const ConvolutionCase& layer) {
      return !Convolution::supports_quantized_io(layer.geometry);
    });
    QVERIFY(cases.size() > 20);
    for (ConvolutionCase& layer : cases) {
      layer.options.activation = {};
      layer.options.input_factors = some_factors(layer.geometry.in_channels, dice);
    }
    verify_int8_is_exact(cases);
  }

  void dynamic_is_int8_over_the_range_of_this_input() {
    QFETCH_GLOBAL(Target, target);
    int place = 0;
    for (ConvolutionCase& layer : property_cases()) {
      layer.options.activation = {};
      for (float& value : layer.input) value = 3 * value + 1;
      ConvolutionCase fixed = layer;
      const double low = std::min(std::ranges::min(layer.input), 0.0F);
      const auto scale =
          static_cast<float>((std::max(std::ranges::max(layer.input), 0.0F) - low) / 255);
      fixed.options.input_quantization = {scale, static_cast<int32_t>(std::rint(-low / scale))};
      const std::vector<double> expected = fixed.int8_reference();
      for (const ConvolutionMethod& method : candidate_methods(layer.geometry, Scheme::Int8)) {
        ASSAY_VERIFY_CLOSE(place, layer.run(Scheme::Dynamic, method, target), expected, 0);
      }
      layer.input.back() = NAN;
      QVERIFY(layer.geometry.transposed || std::isnan(layer.run(Scheme::Dynamic, {}, target)[0]));
      ++place;
    }
  }

  void int8_activations_round_alike_on_every_path() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(3);
    for (int i = 0; i < 40; ++i) {
      ConvolutionCase layer(odd_layer(dice), dice);
      layer.options.activation = dice.activation();
      const auto results = layer.run(Scheme::Int8, {}, target);
      ASSAY_VERIFY_CLOSE(i, results, layer.int8_reference(), 5e-7, 5e-7);
      QCOMPARE(results, layer.run(Scheme::Int8, {}, {Isa::Portable}));
    }
  }

  void the_longest_int8_sums_of_extreme_values_do_not_saturate() {
    Dice dice(4);
    std::vector<ConvolutionCase> cases;
    for (const ConvolutionGeometry& shape :
         {ConvolutionGeometry{1, 66311, 2, 1, {}},
          ConvolutionGeometry{
              1, 1841, 2, 1, {same_axis(4, 3), same_axis(4, 3)}},      // Winograd's limit.
          ConvolutionGeometry{1, 2, 2, 2, {{}, same_axis(518, 517)}},  // That of sums in floats.
          ConvolutionGeometry{1, 2, 2, 2, {{}, same_axis(900, 801)}},
          ConvolutionGeometry{1, 17, 17, 17, {same_axis(33, 31), same_axis(32, 31)}},
          ConvolutionGeometry{1, 2, 2, 2, {same_axis(190, 181), same_axis(3, 3)}},
          // On either side of what 4×4 tiles take.
          ConvolutionGeometry{1, 115, 2, 1, {same_axis(6, 3), same_axis(6, 3)}},
          ConvolutionGeometry{1, 116, 2, 1, {same_axis(6, 3), same_axis(6, 3)}},
          ConvolutionGeometry{1, 2, 2, 2, {same_axis(9, 9), same_axis(9, 9)}}}) {
      for (const int zero_point : {0, 255}) {
        for (const float value : {-kInf, kInf}) {
          ConvolutionCase& layer = cases.emplace_back(shape, dice);
          layer.options.input_quantization = {1, zero_point};
          std::ranges::fill(layer.input, value);
          std::ranges::fill(layer.weights, 127);
          std::fill_n(layer.weights.begin(), layer.terms(), -127);
        }
      }
    }
    verify_int8_is_exact(cases);
  }

  void int8_tiles_are_exact_where_their_products_wrap_around() {
    Dice dice(13);
    std::vector<ConvolutionCase> cases;
    for (const int zero_point : {0, 255, 128}) {
      ConvolutionCase& layer = cases.emplace_back(
          ConvolutionGeometry{1, 200, 5, 1, {same_axis(9, 3), same_axis(9, 3)}}, dice);
      layer.options.input_quantization = {1, zero_point};
      for (float& value : layer.input) value = std::copysign(kInf, value);
      for (float& weight : layer.weights) weight = std::copysign(127.0F, weight);
    }
    verify_int8_is_exact(cases);
  }

  void a_nan_on_its_way_to_quantised_values_is_flagged() {
    QFETCH_GLOBAL(Target, target);
    for (ConvolutionCase& layer : small_cases()) {
      if (!Convolution::supports_quantized_io(layer.geometry)) continue;
      layer.options.scheme = Scheme::Int8;
      layer.options.links = {false, ChannelQuantization{{0.02F, 100}}};
      const Tensor weights =
          Tensor::from_values(layer.weights).reshape(layer.geometry.weights_shape());
      for (const ConvolutionMethod& method : candidate_methods(layer.geometry, Scheme::Int8)) {
        const auto is_flagged = [&](float input, float bias) {
          layer.input.back() = input;
          layer.options.bias.assign(layer.geometry.out_channels, 0);
          layer.options.bias.back() = bias;
          layer.options.method = method;
          const Convolution convolution(layer.geometry, weights, layer.options, target);
          std::vector<uint8_t> output(
              quantized_bytes(layer.geometry.output_pixels() * layer.geometry.out_channels));
          convolution.run(layer.input.data(), output.data(),
                          AlignedBuffer(convolution.scratch_bytes()).data());
          return output.back() != 0;
        };
        QVERIFY(is_flagged(kNan, 0) && is_flagged(0, kNan) && !is_flagged(kInf, -kInf));
      }
    }
  }

  void quantised_values_stand_in_for_floats_at_either_end() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(14);
    int quantized_residuals = 0;
    for (ConvolutionCase& layer : property_cases()) {
      if (!Convolution::supports_quantized_io(layer.geometry)) continue;
      ConvolutionOptions& options = layer.options;
      const int64_t channels = layer.geometry.out_channels;
      const ChannelQuantization next{{0.02F, 100}, some_factors(dice.among({0, channels}), dice)};
      options.activation = {};
      options.scheme = Scheme::Int8;
      options.links = {true, next, !layer.residual.empty() && dice.between(0, 3) > 0};
      std::vector<uint8_t> bytes;
      const void* residual = layer.residual.empty() ? nullptr : layer.residual.data();
      if (options.links.adds_quantized) {
        options.residual_rounding = {{0.01F, 60}, some_factors(channels, dice)};
        bytes = bytes_of(layer.residual, *options.residual_rounding, channels);
        residual = bytes.data();
        ++quantized_residuals;
      }
      const std::vector<uint8_t> input = bytes_of(layer.input, {options.input_quantization}, 1);
      const std::vector<uint8_t> expected = bytes_of(layer.int8_reference(), next, channels);
      const Tensor weights =
          Tensor::from_values(layer.weights).reshape(layer.geometry.weights_shape());
      for (const ConvolutionMethod& method : candidate_methods(layer.geometry, Scheme::Int8)) {
        options.method = method;
        const Convolution convolution(layer.geometry, weights, options, target);
        const AlignedBuffer scratch(convolution.scratch_bytes());
        std::vector<uint8_t> output(expected.size());
        convolution.run(input.data(), output.data(), scratch.data(), residual);
        QVERIFY(output == expected);
        if (bytes.empty()) continue;
        bytes.back() = 1;  // It holds a NaN.
        convolution.run(input.data(), output.data(), scratch.data(), residual);
        QVERIFY(output.back() != 0);
        bytes.back() = 0;
      }
    }
    QVERIFY(quantized_residuals > 5);
  }

  void int16_matches_its_integers_and_cannot_overflow() {
    QFETCH_GLOBAL(Target, target);
    std::vector<ConvolutionCase> cases = property_cases();
    Dice dice(8);
    for (const float value : {-kInf, kInf}) {
      ConvolutionCase& extreme = cases.emplace_back(
          ConvolutionGeometry{1, 1001, 2, 1, {same_axis(3, 3), same_axis(3, 3)}}, dice);
      std::ranges::fill(extreme.input, value);
      std::ranges::fill(extreme.weights, -1);
    }
    for (ConvolutionCase& layer : cases) {
      layer.options.input_quantization = {1.0F / 40000, kInt16ZeroPoint};
      const std::vector<double> expected = layer.integer_reference(65535, 1023);
      for (const ConvolutionMethod& method : candidate_methods(layer.geometry, Scheme::Int16)) {
        QVERIFY(l2_error(layer.run(Scheme::Int16, method, target), expected) < 1e-6);
      }
    }
  }

  void int8_rounds_ties_to_even() {
    std::vector<ConvolutionCase> cases = small_cases();
    for (ConvolutionCase& layer : cases) {
      layer.options.input_quantization = {1, 77};
      for (float& value : layer.input) value = std::floor(value * 200) + 0.5F;
    }
    verify_int8_is_exact(cases);
  }

  void int8_takes_zero_and_tiny_weight_channels() {
    std::vector<ConvolutionCase> cases = small_cases();
    for (ConvolutionCase& layer : cases) {
      layer.options.bias = {};
      const float factors[] = {0, 1e-30F, 1e-41F, 1e-44F};
      for (int64_t i = 0; i < 4 * layer.terms(); ++i)
        layer.weights[i] *= factors[i / layer.terms()];
    }
    verify_int8_is_exact(cases);
  }

  void nan_reaches_the_results_that_depend_on_it() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(5);
    std::vector<ConvolutionCase> cases = small_cases();
    for (const ConvolutionGeometry& layer : large_layers()) cases.emplace_back(layer, dice);
    for (ConvolutionCase& layer : cases) {
      layer.input[dice.between(0, std::ssize(layer.input) - 1)] = kNan;
      layer.input.back() = kNan;
    }
    verify_int8_is_exact(cases, false);
    for (size_t i = 0; i < cases.size(); ++i) {
      cases[i].options.activation = dice.activation();
      ASSAY_VERIFY_CLOSE(i, cases[i].run(Scheme::Fp32, {}, target), cases[i].fp32_reference(),
                         fp32_tolerance(cases[i]));
    }
  }

  void nan_spreads_no_further_than_its_tile() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(7);
    ConvolutionCase layer({2, 5, 70, 1, {same_axis(6, 3), same_axis(7, 3)}}, dice);
    layer.input[101] = kNan;
    const std::vector<double> expected = layer.fp32_reference();
    for (const Scheme scheme : {Scheme::Fp32, Scheme::Int8}) {
      for (const ConvolutionMethod& method : candidate_methods(layer.geometry, scheme)) {
        const std::vector<float> results = layer.run(scheme, method, target);
        for (size_t i = 0; i < results.size(); ++i) {
          if (std::isnan(expected[i])) QVERIFY(std::isnan(results[i]));
          if (i >= results.size() / 2) QVERIFY(std::isfinite(results[i]));
        }
      }
    }
  }

  void an_empty_batch_gives_no_results() {
    QFETCH_GLOBAL(Target, target);
    for (ConvolutionCase& layer : small_cases()) {
      layer.geometry.batch = 0;
      for (const Scheme scheme : {Scheme::Fp32, Scheme::Int8}) {
        QVERIFY(layer.run(scheme, {ConvolutionAlgorithm::Im2col}, target).empty());
      }
    }
  }

  void weights_may_have_any_strides() {
    QFETCH_GLOBAL(Target, target);
    const Tensor matrix = counting_tensor({2, 3, 1, 1}).transpose({1, 0, 2, 3});
    const Convolution layer({1, 2, 3, 1, {}}, matrix, {}, target);
    const float input[] = {1, 10};
    QCOMPARE(
        run_kernel(3, layer.scratch_bytes(),
                   [&](float* output, std::byte* scratch) { layer.run(input, output, scratch); }),
        (std::vector<float>{30, 41, 52}));
  }

  void an_algorithm_that_does_not_apply_says_why_and_gives_way_to_direct() {
    using enum ConvolutionAlgorithm;
    const ConvolutionGeometry plain{1, 4, 4, 1, {same_axis(40, 3), same_axis(40, 3)}};
    const auto changed = [&](auto change) {
      ConvolutionGeometry layer = plain;
      change(layer);
      return layer;
    };
    for (const auto& [layer, scheme, reason] :
         {std::tuple{changed([](auto& g) { g.window = {same_axis(9, 5), same_axis(9, 5)}; }),
                     Scheme::Int8, "integers"},
          {changed([](auto& g) { g.groups = 2; }), Scheme::Fp32, "groups"},
          {changed([](auto& g) { g.window.width.stride = 2; }), Scheme::Fp32, "stride"},
          {changed([](auto& g) { g.transposed = true; }), Scheme::Fp32, "transposed"},
          {changed([](auto& g) { g.window = {}; }), Scheme::Fp32, "kernel"},
          {changed([](auto& g) { g.in_channels = g.out_channels = 9000; }), Scheme::Fp32,
           "large"}}) {
      for (const ConvolutionAlgorithm algorithm : {Winograd, FftBased}) {
        QVERIFY(convolution_obstacle(layer, scheme, algorithm).find(reason) != std::string::npos);
        QCOMPARE(resolve_method(layer, scheme, {algorithm}).algorithm, Direct);
      }
      QCOMPARE(resolve_method(layer, scheme, {Im2col}).algorithm, Im2col);
    }
    QCOMPARE(resolve_method(plain, Scheme::Fp32, {Winograd}).tile, (TileSize{4, 4}));
    QCOMPARE(resolve_method(plain, Scheme::Fp32, {Winograd, {16, 16}}).tile, (TileSize{6, 6}));
    QCOMPARE(resolve_method(plain, Scheme::Fp32, {FftBased, {13, 15}}).tile, (TileSize{14, 14}));
  }

  void scratch_does_not_grow_with_the_image_the_dilation_or_the_stride() {
    QFETCH_GLOBAL(Target, target);
    target.threads = 2;
    for (const WindowAxis& axis : {same_axis(3000, 3), WindowAxis{8, 4, 3, 2, 4001, 4001, 4001},
                                   WindowAxis{4, 5, 3, 6000, 1, 12000, 12000}}) {
      const ConvolutionGeometry layer{1, 16, 16, 1, {axis, axis}};
      const Tensor weights = random_tensor(layer.weights_shape(), 1);
      for (const ConvolutionMethod& method : candidate_methods(layer, Scheme::Fp32)) {
        QVERIFY(Convolution(layer, weights, {.method = method}, target).scratch_bytes() < 4 << 20);
      }
    }
  }

  void impossible_int8_layers_are_refused() {
    QFETCH_GLOBAL(Target, target);
    const auto prepare = [&](int64_t channels, Quantization quantization) {
      return Convolution({1, channels, 1, 1, {}}, random_tensor({1, channels}, 1),
                         {Scheme::Int8, {}, quantization}, target);
    };
    ASSAY_VERIFY_REFUSED(prepare(66312, {}), "overflow");
    ASSAY_VERIFY_REFUSED(prepare(4, {0, 0}), "scale");
    ASSAY_VERIFY_REFUSED(prepare(4, {1, 256}), "zero point");
  }
};

ASSAY_SUITE(ConvolutionTest)
#include "convolution_test.moc"
