#include "assay/kernels/pooling.h"

#include <cmath>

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
};

ASSAY_SUITE(PoolingTest)
#include "pooling_test.moc"
