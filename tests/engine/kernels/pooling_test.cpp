#include "assay/kernels/pooling.h"

#include <algorithm>
#include <cmath>

#include "assay/kernels/quantization.h"
#include "tests/engine/kernels/harness.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::test;

namespace {

/// One window over one channel, whose values are `channels` apart.
double naive_window(PoolingKind kind, const Window& window, const float* image, int64_t channels,
                    int64_t row, int64_t column) {
  const auto& [h, w] = window;
  double largest = -kInf;
  double sum = 0;
  int counted = 0;
  for (int64_t tap = 0; tap < h.kernel * w.kernel; ++tap) {
    const int64_t y = row * h.stride - h.pad_begin + tap / w.kernel * h.dilation;
    const int64_t x = column * w.stride - w.pad_begin + tap % w.kernel * w.dilation;
    if (y >= 0 && y < h.input && x >= 0 && x < w.input) {
      const double value = image[(y * w.input + x) * channels];
      if (value > largest || std::isnan(value)) largest = value;
      sum += value;
      ++counted;
    } else if (kind == PoolingKind::AverageWithPadding) {
      counted += static_cast<int>(y < h.input + h.pad_end && x < w.input + w.pad_end);
    }
  }
  if (kind == PoolingKind::Sum) return sum;
  return kind == PoolingKind::Max ? largest : sum / std::max(counted, 1);
}

}  // namespace

class PoolingTest : public QObject {
  Q_OBJECT

 private slots:
  void initTestCase_data() { add_path_rows(); }

  void every_kind_matches_the_reference_and_passes_nan() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(1);
    for (int i = 0; i < 150; ++i) {
      const auto kind = static_cast<PoolingKind>(i % 4);
      const int64_t batch = dice.between(1, 2);
      const int64_t channels = dice.among({1, 3, 8, 15, 24, 41, 70});
      Window window{dice.window_axis(9), dice.window_axis(dice.among({5, 5, 60}))};
      // As with ceil_mode, the last window may hang over the padding.
      window.width.pad_end = dice.between(0, window.width.pad_end);
      const int64_t image_size = window.height.input * window.width.input * channels;
      std::vector<float> input = dice.floats(batch * image_size);
      input[dice.between(0, batch * image_size - 1)] = kNan;

      std::vector<double> expected;
      const int64_t pixels = window.height.output * window.width.output;
      for (int64_t pixel = 0; pixel < batch * pixels; ++pixel) {
        for (int64_t c = 0; c < channels; ++c) {
          expected.push_back(naive_window(kind, window, &input[pixel / pixels * image_size + c],
                                          channels, pixel % pixels / window.width.output,
                                          pixel % window.width.output));
        }
      }
      const auto results = on_any_threads(target, [&](const Target& threaded) {
        return run_kernel(std::ssize(expected), 0, [&](float* output, std::byte*) {
          pool_windows(kind, batch, channels, window, input.data(), output, threaded);
        });
      });
      const int64_t terms =
          kind == PoolingKind::Sum ? window.height.kernel * window.width.kernel : 1;
      ASSAY_VERIFY_CLOSE(i, results, expected, kind == PoolingKind::Max ? 0 : 1e-6 * terms);
    }
  }

  void quantised_values_are_pooled_as_floats_are_and_keep_their_mark_of_a_nan() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(2);
    for (int i = 0; i < 40; ++i) {
      const int64_t batch = dice.between(1, 2);
      const int64_t channels = dice.among({1, 7, 16, 41, 64, 151});
      const Window window{dice.window_axis(9), dice.window_axis(dice.among({5, 60}))};
      const int64_t image_size = window.height.input * window.width.input * channels;
      std::vector<float> values(batch * image_size);
      std::vector<std::byte> input(quantized_bytes(std::ssize(values)),
                                   static_cast<std::byte>(i % 2));
      for (size_t at = 0; at < values.size(); ++at) {
        const int64_t value = dice.between(0, kQuantizedMax);
        values[at] = static_cast<float>(value);
        input[at] = static_cast<std::byte>(value);
      }

      const int64_t pixels = window.height.output * window.width.output;
      std::vector<std::byte> expected(quantized_bytes(batch * pixels * channels));
      std::vector<std::byte> output = expected;
      expected.back() = input.back();
      for (int64_t at = 0; at < batch * pixels * channels; ++at) {
        const int64_t pixel = at / channels;
        const double largest = naive_window(
            PoolingKind::Max, window, &values[pixel / pixels * image_size + at % channels],
            channels, pixel % pixels / window.width.output, pixel % window.width.output);
        expected[at] = static_cast<std::byte>(std::max(largest, 0.0));
      }
      target.threads = 1 + i % 3;
      pool_quantized(batch, channels, window, input.data(), output.data(), target);
      QVERIFY(output == expected);
    }
  }
};

ASSAY_SUITE(PoolingTest)
#include "pooling_test.moc"
