#include "engine/quantize/calibration.h"

#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

class CalibrationTest : public QObject {
  Q_OBJECT

 private slots:
  void one_small_peak_among_a_few_leaves_sixteen_bits_more_steps_than_eight() {
    PeakTail tail;
    for (const float peak : {4.0F, 5.0F, 3.0F, 1e-4F}) {
      Histogram seen{{0, peak}, std::vector<int64_t>(16)};
      seen.add(std::span(&peak, 1));
      tail.add(seen, 1);
    }
    QVERIFY(tail.furthest() > 5 && tail.furthest() < 5 * 256);
  }

  void channels_get_their_own_ranges_and_factors_along_any_axis() {
    const Shape shape{3, 5, 300};
    test::TestModel model;
    model.input("x", shape).node("Relu", {"x"}, "y").output("y");
    const SkeletonCompiler compiler(model.graph());
    Tensor x = test::random_tensor(shape, 1, -2, 3);
    x.row(1).row(2).assign(Tensor::from_scalar(0.0F));
    const std::vector samples{Sample::of({x})};
    const Calibration calibration{compiler, samples, {}};
    for (const auto& [axis, inner] : {std::pair{0, 1500}, {1, 300}, {2, 1}}) {
      RoundedValue value{.value = compiler.graph().inputs[0].value, .channel_axis = axis};
      calibration.find_ranges({&value, 1}, {});
      for (int64_t channel = 0; channel < shape[axis]; ++channel)
        value.factors.push_back(static_cast<float>(1 << channel % 3));
      calibration.fill_histograms({&value, 1}, {});

      const Histogram& found = value.distribution.histogram;
      const auto bins = static_cast<float>(found.counts.size());
      std::vector<Interval> ranges(shape[axis]);
      std::vector<int64_t> counts(found.counts.size());
      for (int64_t at = 0; at < x.size(); ++at) {
        const float element = x.values<float>()[at];
        const int64_t channel = at / inner % shape[axis];
        ranges[channel] = {std::min(ranges[channel].low, element),
                           std::max(ranges[channel].high, element)};
        const float place = (element / value.factors[channel] - found.span.low) *
                            (bins / (found.span.high - found.span.low));
        if (element != 0) ++counts[static_cast<size_t>(std::min(place, bins - 1))];
      }
      QVERIFY(value.channels == ranges);
      QCOMPARE(found.counts, counts);
      QCOMPARE(found.zeros, 300);
    }
  }
};

ASSAY_SUITE(CalibrationTest)
#include "calibration_test.moc"
