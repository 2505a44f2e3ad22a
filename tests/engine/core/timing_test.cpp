#include "assay/core/timing.h"

#include "tests/support/suite.h"

using namespace assay;

class TimingTest : public QObject {
  Q_OBJECT

 private slots:
  void one_slow_run_moves_neither_median_nor_noise() {
    const Timing timing = Timing::of({2, 2, 900, 2, 2});
    QCOMPARE(timing.median_ms, 2.0);
    QCOMPARE(timing.noise_ms, 0.0);
  }

  void an_even_count_takes_the_middle_pair() {
    const Timing timing = Timing::of({4, 1, 3, 2});
    QCOMPARE(timing.median_ms, 2.5);
    QVERIFY(timing.noise_ms > 0);
  }
};

ASSAY_SUITE(TimingTest)
#include "timing_test.moc"
