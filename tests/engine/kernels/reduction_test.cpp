#include "assay/kernels/reduction.h"

#include <cmath>

#include "assay/kernels/resampling.h"
#include "tests/engine/kernels/harness.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::test;

namespace {

std::vector<AxisSplit> odd_splits() {
  std::vector<AxisSplit> splits{{9001, 2, 1}, {70, 1100, 1}, {1, 130, 777}, {9, 700, 24}};
  for (const int64_t length : {1, 2, 3, 8, 11, 12, 16, 17, 65, 200}) {
    for (const int64_t inner : {1, 2, 8, 19}) {
      splits.push_back({inner == 1 ? 67 : 3, length, inner});
    }
  }
  return splits;
}

/// Where element `i` of line number `line` lies.
int64_t place_in(const AxisSplit& split, int64_t line, int64_t i) {
  return (line / split.inner * split.length + i) * split.inner + line % split.inner;
}

std::vector<double> naive_reduction(ReductionKind kind, const AxisSplit& split,
                                    const std::vector<float>& input) {
  std::vector<double> results;
  for (int64_t line = 0; line < split.outer * split.inner; ++line) {
    double total = input[place_in(split, line, 0)];
    for (int64_t i = 1; i < split.length; ++i) {
      const double x = input[place_in(split, line, i)];
      if (kind == ReductionKind::Sum || kind == ReductionKind::Mean) {
        total += x;
      } else if (std::isnan(x) || (kind == ReductionKind::Max ? x > total : x < total)) {
        total = x;
      }
    }
    results.push_back(kind == ReductionKind::Mean ? total / split.length : total);
  }
  return results;
}

std::vector<double> naive_softmax(const AxisSplit& split, const std::vector<float>& input) {
  std::vector<double> results(input.size());
  for (int64_t line = 0; line < split.outer * split.inner; ++line) {
    double sum = 0;
    for (int64_t i = 0; i < split.length; ++i) {
      sum += std::exp(double{input[place_in(split, line, i)]});
    }
    for (int64_t i = 0; i < split.length; ++i) {
      results[place_in(split, line, i)] = std::exp(double{input[place_in(split, line, i)]}) / sum;
    }
  }
  return results;
}

std::vector<float> reduced(ReductionKind kind, const AxisSplit& split,
                           const std::vector<float>& input, const Target& target) {
  return on_any_threads(target, [&](const Target& threaded) {
    return run_kernel(split.outer * split.inner, 0, [&](float* output, std::byte*) {
      reduce_axis(kind, split, input.data(), output, threaded);
    });
  });
}

}  // namespace

class ReductionTest : public QObject {
  Q_OBJECT

 private slots:
  void initTestCase_data() { add_path_rows(); }

  void reductions_match_the_reference_and_pass_nan() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(1);
    int place = 0;
    for (const AxisSplit& split : odd_splits()) {
      for (const ReductionKind kind :
           {ReductionKind::Sum, ReductionKind::Mean, ReductionKind::Max, ReductionKind::Min}) {
        // All on the side of zero where a spare lane of zeros would show.
        const float low = kind == ReductionKind::Max ? -2 : 1;
        std::vector<float> input =
            dice.floats(split.outer * split.length * split.inner, low, low + 1);
        input[dice.between(0, std::ssize(input) - 1)] = kNan;
        ASSAY_VERIFY_CLOSE(place++, reduced(kind, split, input, target),
                           naive_reduction(kind, split, input), 0, 1e-6);
      }
    }
  }

  void normalized_rows_match_the_reference() {
    QFETCH_GLOBAL(Target, target);
    constexpr int64_t kRows = 40;
    Dice dice(4);
    for (const int64_t length : {1, 3, 8, 31, 64, 2501}) {
      const std::vector<float> input = dice.floats(kRows * length, 0, 4);
      const std::vector<float> scale = dice.floats(length);
      const std::vector<float> bias = dice.floats(length);
      const std::vector<double> means =
          naive_reduction(ReductionKind::Mean, {kRows, length, 1}, input);
      std::vector<double> variances(kRows);
      std::vector<double> expected(input.size());
      for (int64_t i = 0; i < kRows * length; ++i) {
        expected[i] = input[i] - means[i / length];
        variances[i / length] += expected[i] * expected[i] / length;
      }
      for (int64_t i = 0; i < kRows * length; ++i) {
        expected[i] = expected[i] / std::sqrt(variances[i / length] + 0.25) * scale[i % length] +
                      bias[i % length];
      }
      const auto results = on_any_threads(target, [&](const Target& threaded) {
        return run_kernel(std::ssize(input), 0, [&](float* output, std::byte*) {
          normalize_rows({length, 0.25F, true, scale.data(), bias.data()}, kRows, input.data(),
                         output, threaded);
        });
      });
      ASSAY_VERIFY_CLOSE(length, results, expected, 2e-6);
    }
  }

  void resampling_matches_the_reference() {
    QFETCH_GLOBAL(Target, target);
    constexpr int64_t kOutputs = 60;
    Dice dice(5);
    for (const AxisSplit split : {AxisSplit{3, 9, 1}, {2, 5, 7}, {1, 20, 64}, {1, 4, 1003}}) {
      const std::vector<float> input = dice.floats(split.outer * split.length * split.inner);
      Resampling resampling;
      std::vector<double> expected(split.outer * kOutputs * split.inner);
      for (int64_t index = 0; index < kOutputs; ++index) {
        for (const float weight : dice.floats(dice.between(0, 5))) {
          const int64_t source = dice.between(0, split.length - 1);
          resampling.taps.push_back({static_cast<int32_t>(source), weight});
          for (int64_t line = 0; line < split.outer * split.inner; ++line) {
            const auto [slab, column] = std::div(line, split.inner);
            expected[(slab * kOutputs + index) * split.inner + column] +=
                double{weight} * input[(slab * split.length + source) * split.inner + column];
          }
        }
        resampling.starts.push_back(std::ssize(resampling.taps));
      }
      const auto results = on_any_threads(target, [&](const Target& threaded) {
        return run_kernel(std::ssize(expected), 0, [&](float* output, std::byte*) {
          resample_axis(resampling, split, input.data(), output, threaded);
        });
      });
      ASSAY_VERIFY_CLOSE(split.inner, results, expected, 1e-6);
    }
  }

  void long_sums_stay_accurate() {
    QFETCH_GLOBAL(Target, target);
    const std::vector<float> input = Dice(2).floats(1'000'000, 1, 2);
    for (const AxisSplit split : {AxisSplit{1, 1'000'000, 1}, AxisSplit{1, 250'000, 4}}) {
      ASSAY_VERIFY_CLOSE(split.inner, reduced(ReductionKind::Sum, split, input, target),
                         naive_reduction(ReductionKind::Sum, split, input), 0, 1e-5);
    }
  }

  void softmax_matches_the_reference_with_large_masked_and_nan_values() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(3);
    int place = 0;
    for (const AxisSplit& split : odd_splits()) {
      const auto low = static_cast<float>(dice.among({-300, 0, 300}));
      std::vector<float> input =
          dice.floats(split.outer * split.length * split.inner, low, low + 8);
      input[dice.between(0, std::ssize(input) - 1)] = -kInf;
      input[dice.between(0, std::ssize(input) - 1)] = kNan;
      const auto results = on_any_threads(target, [&](const Target& threaded) {
        return run_kernel(std::ssize(input), 0, [&](float* output, std::byte*) {
          softmax_axis(split, input.data(), output, threaded);
        });
      });
      ASSAY_VERIFY_CLOSE(place++, results, naive_softmax(split, input), 0, 2e-6);
    }
  }
};

ASSAY_SUITE(ReductionTest)
#include "reduction_test.moc"
