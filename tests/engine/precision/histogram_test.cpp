#include "assay/quantize/histogram.h"

#include <cmath>
#include <random>

#include "engine/quantize/calibration.h"
#include "tests/support/suite.h"

using namespace assay;

class HistogramTest : public QObject {
  Q_OBJECT

  // With long tails, and a third of them zero.
  static std::vector<float> tailed_values() {
    std::mt19937 random(1);
    std::vector<float> values(600'000);
    for (size_t i = 0; i < values.size(); ++i) {
      const double uniform = (static_cast<double>(random()) + 1) / 4294967297.0;
      values[i] =
          static_cast<float>(std::pow(std::log(uniform), 2) * (static_cast<int>(i % 3) - 1));
    }
    return values;
  }

  static double true_error(const std::vector<float>& values, const Interval& range) {
    const auto [scale, zero] = quantization_over(range, Scheme::Int8);
    double error = 0;
    for (const double value : values) {
      const double integer = std::clamp(std::rint(value / scale) + zero, 0.0, 255.0);
      error += std::pow((integer - zero) * scale - value, 2);
    }
    return error;
  }

  const std::vector<float> values_ = tailed_values();
  Histogram histogram_{{std::ranges::min(values_), std::ranges::max(values_)},
                       std::vector<int64_t>(2048)};

 private slots:
  void initTestCase() {
    Histogram half = histogram_;
    half.add(std::span(values_).first(1001));
    histogram_.add(std::span(values_).subspan(1001));
    histogram_.add(half);
    QCOMPARE(histogram_.zeros, 200'000);
  }

  void the_mse_range_is_nearly_the_best_of_all() {
    const double chosen = true_error(values_, histogram_.range(RangeMethod::Mse));
    QVERIFY(chosen < 0.9 * true_error(values_, histogram_.range(RangeMethod::MinMax)));
    for (int end = 20; end < 200; end += 10) {
      const auto peak = static_cast<float>(end);
      QVERIFY(chosen < 1.1 * true_error(values_, {-peak, peak}));
    }
  }

  void the_percentile_range_leaves_out_two_in_ten_thousand() {
    const Interval range = histogram_.range(RangeMethod::Percentile);
    const auto outside = std::ranges::count_if(
        values_, [&](float value) { return value < range.low || value > range.high; });
    QVERIFY(outside > 110 && outside <= 120);
    QCOMPARE(histogram_.clip_rate(range), static_cast<double>(outside) / 600'000);
    QCOMPARE(histogram_.clip_rate(histogram_.span), 0.0);
  }

  void a_quantisation_always_holds_zero_exactly() {
    QCOMPARE(quantization_over({-1, 1.55F}, Scheme::Int8).zero_point, 100);
    QCOMPARE(quantization_over({-1, 1.55F}, Scheme::Int8).scale, 0.01F);
    QCOMPARE(Quantization::spanning(-2, -1).zero_point, 255);
    QVERIFY(std::isnormal(quantization_over({}, Scheme::Int8).scale));
  }
};

ASSAY_SUITE(HistogramTest)
#include "histogram_test.moc"
