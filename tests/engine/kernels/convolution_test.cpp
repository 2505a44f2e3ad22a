#include <algorithm>
#include <cmath>

#include "tests/engine/kernels/convolution_case.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;
using namespace assay::test;

namespace {

ConvolutionGeometry odd_layer(Dice& dice) {
  ConvolutionGeometry layer{.batch = dice.among({1, 1, 2, 3})};
  switch (dice.between(0, 3)) {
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
    default:
      layer.in_channels = dice.among({1, 2, 3, 4, 8, 13, 17});
      layer.out_channels = dice.among({1, 6, 8, 9, 16, 24, 31, 47, 64, 70});
  }
  layer.window.width = dice.window_axis(9);
  if (dice.between(0, 4) > 0) layer.window.height = dice.window_axis(4);
  return layer;
}

/// Layers large enough to be cut up in each of the ways that the drivers have.
std::vector<ConvolutionGeometry> large_layers() {
  return {{1, 3, 8, 1, {{61, 31, 3, 2, 1, 1, 1}, {131, 66, 3, 2, 1, 1, 1}}},  // Bands of rows.
          {1, 2, 5, 1, {{}, same_axis(5003, 3)}},                             // Parts of a row.
          {2, 12, 20, 1, {same_axis(23, 1), same_axis(29, 1)}},               // Flattened.
          {1, 1000, 19, 1, {same_axis(2, 3), same_axis(4, 3)}},               // Blocks of a sum.
          {1, 700, 150, 1, {}},                                               // One row.
          {1, 64, 132, 2, {same_axis(7, 3), same_axis(7, 3)}},                // Shared panels.
          {1, 40, 40, 40, {same_axis(33, 3), same_axis(35, 3)}},
          {1, 9, 9, 9, {{}, same_axis(4001, 5)}}};
}

std::vector<ConvolutionCase> property_cases() {
  constexpr int kOddLayers = 150;
  Dice dice(1);
  std::vector<ConvolutionCase> cases;
  for (const ConvolutionGeometry& layer : large_layers()) cases.emplace_back(layer, dice);
  for (int i = 0; i < kOddLayers; ++i) cases.emplace_back(odd_layer(dice), dice);
  for (ConvolutionCase& layer : cases) layer.options.activation = dice.activation();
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

}  // namespace

class ConvolutionTest : public QObject {
  Q_OBJECT

  static void verify_int8_is_exact(const std::vector<ConvolutionCase>& cases) {
    QFETCH_GLOBAL(Target, target);
    for (size_t i = 0; i < cases.size(); ++i) {
      const std::vector<double> expected = cases[i].int8_reference();
      for (const ConvolutionAlgorithm algorithm : candidate_algorithms(cases[i].geometry)) {
        ASSAY_VERIFY_CLOSE(i, cases[i].run(Scheme::Int8, algorithm, target), expected, 0);
      }
    }
  }

 private slots:
  void initTestCase_data() { add_path_rows(); }

  void fp32_matches_the_reference() {
    QFETCH_GLOBAL(Target, target);
    int place = 0;
    for (const ConvolutionCase& layer : property_cases()) {
      const std::vector<double> expected = layer.fp32_reference();
      for (const ConvolutionAlgorithm algorithm : candidate_algorithms(layer.geometry)) {
        ASSAY_VERIFY_CLOSE(place, layer.run(Scheme::Fp32, algorithm, target), expected,
                           fp32_tolerance(layer));
      }
      ++place;
    }
  }

  void int8_is_exact() {
    std::vector<ConvolutionCase> cases = property_cases();
    for (ConvolutionCase& layer : cases) layer.options.activation = {};
    verify_int8_is_exact(cases);
  }

  void int8_activations_round_alike_on_every_path() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(3);
    for (int i = 0; i < 40; ++i) {
      ConvolutionCase layer(odd_layer(dice), dice);
      layer.options.activation = dice.activation();
      const auto results = layer.run(Scheme::Int8, ConvolutionAlgorithm::Auto, target);
      ASSAY_VERIFY_CLOSE(i, results, layer.int8_reference(), 5e-7, 5e-7);
      QCOMPARE(results, layer.run(Scheme::Int8, ConvolutionAlgorithm::Auto, {Isa::Portable}));
    }
  }

  void the_longest_int8_sums_of_extreme_levels_do_not_saturate() {
    Dice dice(4);
    std::vector<ConvolutionCase> cases;
    for (const ConvolutionGeometry& shape :
         {ConvolutionGeometry{1, 66311, 2, 1, {}},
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
    verify_int8_is_exact(cases);
    for (size_t i = 0; i < cases.size(); ++i) {
      cases[i].options.activation = dice.activation();
      ASSAY_VERIFY_CLOSE(i, cases[i].run(Scheme::Fp32, ConvolutionAlgorithm::Auto, target),
                         cases[i].fp32_reference(), fp32_tolerance(cases[i]));
    }
  }

  void an_empty_batch_gives_no_results() {
    QFETCH_GLOBAL(Target, target);
    for (ConvolutionCase& layer : small_cases()) {
      layer.geometry.batch = 0;
      for (const Scheme scheme : {Scheme::Fp32, Scheme::Int8}) {
        QVERIFY(layer.run(scheme, ConvolutionAlgorithm::Im2col, target).empty());
      }
    }
  }

  void weights_may_have_any_strides() {
    QFETCH_GLOBAL(Target, target);
    const Tensor matrix = counting_tensor({2, 3, 1, 1}).transpose({1, 0, 2, 3});
    const Convolution layer({1, 2, 3, 1, {}}, pack_weights(matrix, 1, Scheme::Fp32, target), {},
                            target);
    const float input[] = {1, 10};
    QCOMPARE(
        run_kernel(3, layer.scratch_bytes(),
                   [&](float* output, std::byte* scratch) { layer.run(input, output, scratch); }),
        (std::vector<float>{30, 41, 52}));
  }

  void an_algorithm_that_does_not_apply_gives_way_to_direct() {
    QFETCH_GLOBAL(Target, target);
    const auto algorithm = [&](int64_t groups, int64_t kernel) {
      const Tensor weights = random_tensor({4, 4 / groups, 1, kernel}, 1);
      return Convolution({1, 4, 4, groups, {{}, same_axis(9, kernel)}},
                         pack_weights(weights, groups, Scheme::Fp32, target),
                         {ConvolutionAlgorithm::Im2col}, target)
          .algorithm();
    };
    QCOMPARE(algorithm(1, 3), ConvolutionAlgorithm::Im2col);
    QCOMPARE(algorithm(1, 1), ConvolutionAlgorithm::Direct);
    QCOMPARE(algorithm(4, 3), ConvolutionAlgorithm::Direct);
  }

  void impossible_int8_layers_are_refused() {
    QFETCH_GLOBAL(Target, target);
    const auto prepare = [&](int64_t channels, Quantization quantization) {
      const auto weights =
          pack_weights(random_tensor({1, channels, 1, 1}, 1), 1, Scheme::Int8, target);
      return Convolution({1, channels, 1, 1, {}}, weights, {.input_quantization = quantization},
                         target);
    };
    ASSAY_VERIFY_REFUSED(prepare(66312, {}), "overflow");
    ASSAY_VERIFY_REFUSED(prepare(4, {0, 0}), "scale");
    ASSAY_VERIFY_REFUSED(prepare(4, {1, 256}), "zero point");
  }
};

ASSAY_SUITE(ConvolutionTest)
#include "convolution_test.moc"
