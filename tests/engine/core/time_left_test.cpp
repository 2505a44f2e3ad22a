#include "engine/core/time_left.h"

#include <cmath>

#include "tests/support/suite.h"

using namespace assay;

class TimeLeftTest : public QObject {
  Q_OBJECT

  // What is said of an even job of that length, that far in.
  static QString text_at(double seconds, double whole_seconds) {
    TimeLeft left;
    for (int step = 0; step <= 64; ++step)
      left.observe(seconds / whole_seconds * step / 64, 5e6 + 1000 * seconds * step / 64);
    return QString::fromStdString(left.text());
  }

 private slots:
  void it_is_silent_at_first_and_at_the_end() {
    QCOMPARE(text_at(2, 4), "");
    QCOMPARE(text_at(20, 1000), "");
    QCOMPARE(text_at(20, 20), "");
  }

  void an_even_job_is_told_in_round_figures() {
    QCOMPARE(text_at(9, 10), "about 5 s left");
    QCOMPARE(text_at(22, 60), "about 40 s left");
    QCOMPARE(text_at(130, 300), "about 3 min left");
    QCOMPARE(text_at(4000, 20'000), "about 5 h left");
  }

  void a_job_that_moves_in_jerks_still_counts_down() {
    TimeLeft left;
    int shown = 1000;
    // It takes 80 s, and its fraction moves every fourth.
    for (int tenth = 0; tenth < 800; ++tenth) {
      left.observe(std::floor(tenth / 40.0) / 20, tenth * 100.0);
      if (tenth < 160) continue;
      QVERIFY(std::abs(left.left_ms().value_or(-1e9) - (80'000 - tenth * 100.0)) < 15'000);
      const int now = QString::fromStdString(left.text()).section(' ', 1, 1).toInt();
      QVERIFY(now > 0 && now <= shown);
      shown = now;
    }
    QCOMPARE(shown, 5);
  }

  void it_follows_a_leap_ahead_at_once() {
    TimeLeft left;
    left.observe(0, 0);
    left.observe(0.2, 15'000);
    QCOMPARE(left.text(), "about 60 s left");
    left.observe(0.95, 15'100);
    QCOMPARE(left.text(), "about 5 s left");
  }

  void it_rises_when_a_job_stalls_and_forgets_when_it_starts_again() {
    TimeLeft left;
    for (int second = 0; second <= 100; ++second)
      left.observe(std::min(second / 20.0, 0.5), second * 1000.0);
    QVERIFY(left.left_ms() > 60'000 && left.left_ms() <= 100'000);
    left.observe(0, 101'000);
    QVERIFY(!left.left_ms() && left.text().empty());
  }
};

ASSAY_SUITE(TimeLeftTest)
#include "time_left_test.moc"
