#include "engine/quantize/calibration.h"

#include "tests/support/suite.h"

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
};

ASSAY_SUITE(CalibrationTest)
#include "calibration_test.moc"
