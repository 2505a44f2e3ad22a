#include "engine/kernels/bfloat_product.h"

#include <bit>
#include <cmath>
#include <functional>

#include "tests/engine/kernels/harness.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::test;

namespace {

/// Eight significant bits, with ties to even.
double nearest_bfloat(double x) {
  if (!std::isfinite(x)) return x;
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  const double rounded = std::ldexp(std::rint(fraction * 256), exponent - 8);
  return std::abs(rounded) < 0x1p128 ? rounded : std::copysign(HUGE_VAL, x);
}

struct BFloatCase {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  std::vector<float> input{};
  std::vector<float> weights{};  ///< By column, and then depth.
  std::vector<float> bias{};
  std::vector<float> residual{};
  Activation activation{};

  /// Inputs and weights round to sixteenths of up to 2, so a float holds any sum of their products
  /// exactly. Every order of summing then rounds to the same bfloat16, and no tolerance is needed.
  static BFloatCase random(int64_t rows, int64_t depth, int64_t columns, Dice& dice) {
    const auto near_sixteenths = [&](int64_t count) {
      std::vector<float> values = dice.floats(count, 1 - 0x1p-10F, 1 + 0x1p-10F);
      for (float& value : values) value *= static_cast<float>(dice.between(-32, 32)) / 16;
      return values;
    };
    return {rows,
            depth,
            columns,
            near_sixteenths(rows * depth),
            near_sixteenths(columns * depth),
            near_sixteenths(dice.between(0, 1) * columns)};
  }

  std::vector<double> expected() const {
    std::vector<double> left(input.size());
    std::vector<double> right(weights.size());
    std::ranges::transform(input, left.begin(), nearest_bfloat);
    std::ranges::transform(weights, right.begin(), nearest_bfloat);
    std::vector<double> results(rows * columns);
    for (int64_t at = 0; at < rows * columns; ++at) {
      double sum = bias.empty() ? 0 : nearest_bfloat(bias[at % columns]);
      for (int64_t k = 0; k < depth; ++k)
        sum += left[at / columns * depth + k] * right[at % columns * depth + k];
      results[at] =
          activated(activation, nearest_bfloat(sum) + (residual.empty() ? 0 : residual[at]));
    }
    return results;
  }

  std::vector<float> results(const Target& target) const {
    const Tensor matrix = Tensor::from_values(weights).reshape({columns, depth});
    const BFloatProduct product(rows, matrix, bias, activation, target);
    return run_kernel(
        rows * columns, product.scratch_bytes(), [&](float* output, std::byte* scratch) {
          product.run(input.data(), output, scratch, residual.empty() ? nullptr : residual.data());
        });
  }
};

}  // namespace

class BfloatProductTest : public QObject {
  Q_OBJECT

 private slots:
  void initTestCase_data() { add_path_rows(); }

  void products_of_any_shape_match_the_reference_exactly() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(1);
    for (int i = 0; i < 40; ++i) {
      BFloatCase own = BFloatCase::random(dice.among({1, 2, 3, 7, 16, 17, 35, 50}),
                                          dice.among({1, 5, 17, 32, 33, 64, i < 8 ? 1101 : 101}),
                                          dice.among({1, 7, 16, 40, 67}), dice);
      if (i % 2 == 0) {
        own.residual.resize(own.rows * own.columns);
        for (float& value : own.residual) value = static_cast<float>(dice.between(-999, 999)) / 256;
      }
      if (i % 3 == 0) own.activation = {Activation::Kind::LeakyRelu, 0.25F};
      ASSAY_VERIFY_CLOSE(i, own.results(target), own.expected(), 0);
    }
  }

  void rows_that_fill_several_bands_match_the_reference() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(2);
    BFloatCase own = BFloatCase::random(53, 5501, 2, dice);
    own.residual = dice.floats(own.rows * own.columns);
    for (float& value : own.residual) value = std::round(100 * value);
    ASSAY_VERIFY_CLOSE(0, own.results(target), own.expected(), 0);
  }

  void inputs_round_to_the_nearest_and_ties_to_the_even() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(3);
    // The last two are the largest float that stays finite, and the next.
    std::vector<float> input{1 + 0x1p-8F, 1 + 0x3p-8F,     -1 - 0x1p-8F,
                             2 - 0x1p-8F, 0x1.FEFFFEp127F, 0x1.FFp127F};
    std::ranges::copy(dice.floats(60, -100, 100), std::back_inserter(input));
    // Three quarters of a number that was not rounded first would often round otherwise.
    const BFloatCase own{std::ssize(input), 1, 2, input, {1, 0.75F}};
    ASSAY_VERIFY_CLOSE(0, own.results(target), own.expected(), 0);
  }

  void nan_and_infinity_stay_in_their_rows() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(4);
    for (const int64_t depth : {1, 31, 32, 65}) {
      BFloatCase own = BFloatCase::random(dice.among({9, 19, 35}), depth, 21, dice);
      own.input[1 * depth] = kInf;
      own.input[3 * depth - 1] = -kInf;
      // Rounding their bits as a number's would give an infinity and a zero.
      own.input[4 * depth] = std::bit_cast<float>(0x7F800001U);
      own.input[7 * depth - 1] = std::bit_cast<float>(0xFFFFFFFFU);
      ASSAY_VERIFY_CLOSE(depth, own.results(target), own.expected(), 0);
    }
  }

  void sums_that_are_not_exact_do_not_depend_on_the_threads() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(5);
    for (const int64_t rows : {2, 53}) {
      constexpr int64_t kDepth = 300;
      constexpr int64_t kColumns = 130;
      const BFloatCase own{rows, kDepth, kColumns, dice.floats(rows * kDepth),
                           dice.floats(kColumns * kDepth)};
      const auto results = on_any_threads(target, std::bind_front(&BFloatCase::results, &own));
      // A sum beside a tie may round to either side, which is one step of bfloat16.
      ASSAY_VERIFY_CLOSE(rows, results, own.expected(), 1e-4, 0x1p-7);
    }
  }
};

ASSAY_SUITE(BfloatProductTest)
#include "bfloat_product_test.moc"
