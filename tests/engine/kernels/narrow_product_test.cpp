#include "engine/kernels/narrow_product.h"

#include <cmath>

#include "engine/formats/half.h"
#include "engine/kernels/integer_gemm.h"
#include "engine/ops/narrow_types.h"
#include "tests/engine/kernels/harness.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;
using namespace assay::test;

namespace {

// As stored, and what they stand for, by output and then input.
using NarrowCase = std::pair<NarrowWeights, std::vector<double>>;

NarrowCase random_groups(int bits, int64_t outputs, int64_t depth, Dice& dice) {
  const int64_t size = dice.among({16, 32, 64, 128});
  const int64_t groups = (depth + size - 1) / size;
  GroupedWeights grouped{bits, depth,
                         Tensor::zeros(DType::UInt8, {outputs, groups, size * bits / 8}),
                         Tensor(DType::Float32, {outputs, groups})};
  if (dice.between(0, 1) == 1) grouped.zero_points = Tensor(DType::UInt8, {outputs, groups});
  std::vector<double> weights;
  for (int64_t group = 0; group < outputs * groups; ++group) {
    const float scale = grouped.scales.data<float>()[group] =
        std::ldexp(static_cast<float>(dice.between(1, 1000)), -10 - bits);
    int64_t zero = 1 << (bits - 1);
    if (grouped.zero_points) {
      zero = dice.between(0, (1 << bits) - 1);
      grouped.zero_points->data<uint8_t>()[group] = zero;
    }
    for (int64_t place = 0; place < size; ++place) {
      const int64_t integer = dice.between(0, (1 << bits) - 1);
      const int64_t bit = (group * size + place) * bits;
      grouped.packed.data<uint8_t>()[bit / 8] |= integer << (bit % 8);
      if (group % groups * size + place < depth)
        weights.push_back(static_cast<double>(integer - zero) * scale);
    }
  }
  return {grouped, weights};
}

NarrowCase random_halves(Element element, int64_t outputs, int64_t depth, Dice& dice) {
  // Some are subnormal in float16.
  const float size = dice.between(0, 2) == 0 ? 1e-4F : 1;
  const Tensor floats = Tensor::from_values(dice.floats(outputs * depth, -size, size))
                            .reshape({depth, outputs})
                            .transpose({1, 0});
  const NarrowType& type = *find_narrow_type(element == Element::BFloat ? 16 : 10);
  std::vector<double> weights = floats.to_vector<double>();
  for (double& weight : weights) weight = type.round(static_cast<float>(weight), false);
  return {HalfWeights{floats, element}, weights};
}

}  // namespace

class NarrowProductTest : public QObject {
  Q_OBJECT

 private slots:
  void initTestCase_data() { add_path_rows(); }

  void products_match_the_reference_in_every_format() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(1);
    for (int i = 0; i < 48; ++i) {
      const int64_t rows = dice.among({1, 1, 2, 3, 7, i < 4 ? 251 : 13});
      const int64_t depth = dice.among({5, 32, 100, rows > 100 ? 17 : 300});
      const int64_t outputs = dice.among({1, 7, 16, 40, 67});
      const NarrowCase own =
          i % 4 < 2
              ? random_groups(i % 4 == 0 ? 4 : 8, outputs, depth, dice)
              : random_halves(i % 4 == 2 ? Element::Float : Element::BFloat, outputs, depth, dice);
      const std::vector<float> input = dice.floats(rows * depth);
      const std::vector<float> bias = dice.floats(i % 3 == 0 ? outputs : 0);
      const Activation activation = i % 3 == 0 ? dice.activation() : Activation();
      std::vector<double> wanted(rows * outputs);
      double largest = bias.empty() ? 0 : 1;
      for (int64_t at = 0; at < rows * outputs; ++at) {
        double sum = bias.empty() ? 0 : bias[at % outputs];
        for (int64_t k = 0; k < depth; ++k) {
          sum += input[at / outputs * depth + k] * own.second[at % outputs * depth + k];
          largest = std::max(largest, std::abs(sum));
        }
        wanted[at] = activated(activation, sum);
      }
      const auto results = on_any_threads(target, [&](const Target& threaded) {
        const NarrowProduct product(rows, own.first, bias, activation, threaded);
        return run_kernel(
            rows * outputs, product.scratch_bytes(),
            [&](float* output, std::byte* scratch) { product.run(input.data(), output, scratch); });
      });
      ASSAY_VERIFY_CLOSE(i, results, wanted, 4e-6 * largest);
    }
  }

  void a_row_that_is_rounded_on_the_way_in_gives_what_its_rounded_values_would() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(3);
    for (int i = 0; i < 24; ++i) {
      const int64_t rows = dice.between(1, 2);
      const int64_t depth = dice.among({5, 32, 100, 300});
      const int64_t outputs = dice.among({1, 7, 40, 67});
      const NarrowCase own = random_groups(4, outputs, depth, dice);
      const auto& grouped = get<GroupedWeights>(own.first);
      QVERIFY(NarrowProduct::can_round_input(rows, grouped));
      std::vector<float> input = dice.floats(rows * depth);
      if (i == 0) std::fill_n(input.begin(), depth, 0.0F);
      if (i == 1 || i == 2) input.back() = i == 1 ? kNan : kInf;
      std::vector<float> rounded(input.size());
      round_in_groups(input.data(), rows, depth, grouped.group_size(), rounded.data());
      std::vector<double> wanted(rows * outputs);
      double largest = 0;
      for (int64_t at = 0; at < rows * outputs; ++at) {
        for (int64_t k = 0; k < depth; ++k) {
          wanted[at] += rounded[at / outputs * depth + k] * own.second[at % outputs * depth + k];
          largest = std::max(largest, std::abs(wanted[at]));
        }
      }
      const auto results = on_any_threads(target, [&](const Target& threaded) {
        const NarrowProduct product(rows, own.first, {}, {}, threaded, nullptr, true);
        return run_kernel(
            rows * outputs, product.scratch_bytes(),
            [&](float* output, std::byte* scratch) { product.run(input.data(), output, scratch); });
      });
      ASSAY_VERIFY_CLOSE(i, results, wanted, 4e-6 * largest);
    }
  }

  void products_of_two_activations_are_exact_in_integers() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(2);
    for (int i = 0; i < 32; ++i) {
      const struct {
        int64_t batch, rows, depth, columns;
      } size{dice.between(1, 3), dice.among({1, 5, 13, 50}), dice.among({1, 7, 64, 70}),
             dice.among({1, 9, 67})};
      // Powers of two, so that no value is rounded otherwise by the reference. Some are clipped.
      const Quantization left{0x1p-7F, static_cast<int32_t>(dice.between(0, 255))};
      const Quantization right{0x1p-7F, 128};
      std::vector<float> a = dice.floats(size.batch * size.rows * size.depth, -1.2F, 1.2F);
      std::vector<float> b = dice.floats(size.batch * size.columns * size.depth, -1.2F, 1.2F);
      if (i % 8 == 0) a[0] = kNan;
      if (i % 8 == 1) b[0] = kNan;
      const auto matrices = [&](int64_t rows, int64_t columns) {
        return Layout::in_order(
            DType::Float32, {size.batch, rows, columns},
            std::vector<std::vector<int>>{{0, 1, 2}, {0, 2, 1}, {1, 2, 0}}[dice.between(0, 2)]);
      };
      const Layout of_a = matrices(size.rows, size.depth);
      const Layout of_b = matrices(size.depth, size.columns);
      const auto rounded = [](float x, const Quantization& by) {
        return std::clamp<double>(std::rint(x / by.scale), -by.zero_point, 255 - by.zero_point) *
               by.scale;
      };
      std::vector<double> wanted(size.batch * size.rows * size.columns);
      for (int64_t at = 0; at < std::ssize(wanted); ++at) {
        const int64_t matrix = at / size.columns / size.rows;
        const float* row =
            &a[matrix * of_a.stride(0) + at / size.columns % size.rows * of_a.stride(1)];
        const float* column = &b[matrix * of_b.stride(0) + at % size.columns * of_b.stride(2)];
        for (int64_t k = 0; k < size.depth; ++k)
          wanted[at] +=
              rounded(row[k * of_a.stride(2)], left) * rounded(column[k * of_b.stride(1)], right);
        if (i % 8 == 1 && matrix == 0) wanted[at] = kNan;
      }
      const auto results = on_any_threads(target, [&](const Target& threaded) {
        const IntegerGemm gemm(of_a, of_b, {left, right}, threaded);
        return run_kernel(std::ssize(wanted), gemm.scratch_bytes(),
                          [&](float* output, std::byte* scratch) {
                            gemm.run(a.data(), b.data(), output, scratch);
                          });
      });
      ASSAY_VERIFY_CLOSE(i, results, wanted, 0);
    }
  }

  void every_finite_half_keeps_its_bits_and_a_tie_goes_to_the_even_one() {
    for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
      const float value = half_to_float(bits);
      const float halfway = (value + half_to_float(bits + 1)) / 2;
      if (half_bits(value) != bits || half_bits(-value) != (bits | 0x8000) ||
          half_bits(halfway) != bits + bits % 2)
        QFAIL(qPrintable(QString::number(bits)));
    }
  }
};

ASSAY_SUITE(NarrowProductTest)
#include "narrow_product_test.moc"
