#include "gui/jobs/jobs.h"

#include <QSignalSpy>
#include <latch>

#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace {

int runUntilStopped(JobLink& link) {
  for (const Monitor monitor = link.monitor();; std::this_thread::yield()) monitor.check();
}

}  // namespace

class JobSlotTest : public QObject {
  Q_OBJECT

 private slots:
  void workRunsOffThisThreadAndItsResultComesBack() {
    JobRunner runner;
    JobSlot slot(runner);
    std::thread::id worker;
    std::thread::id receiver;
    slot.start(
        JobKind::Plain, [](JobLink&) { return std::this_thread::get_id(); },
        [&](std::thread::id id) {
          worker = id;
          receiver = std::this_thread::get_id();
        });
    QVERIFY(slot.busy());
    QTRY_VERIFY(runner.idle());
    QVERIFY(!slot.busy());
    QVERIFY(receiver == std::this_thread::get_id() && worker != receiver);
  }

  void additionsAllArriveButOnlyTheNewestSnapshotAndProgress() {
    JobRunner runner;
    JobSlot slot(runner);
    const QSignalSpy progress(&slot, &JobSlot::progressed);
    std::latch posted(1);
    QList<int> seen;
    slot.start(
        JobKind::Plain,
        [&](JobLink& link) {
          for (int i = 1; i <= 3; ++i) link.post([&seen, i] { seen << i; });
          for (int i = 1; i <= 1000; ++i) {
            link.postLatest([&seen, i] { seen << i; });
            link.monitor().report("counting", i / 1000.0);
          }
          posted.count_down();
          return -1;
        },
        [&](int result) { seen << result; });
    posted.wait();
    QTRY_VERIFY(runner.idle());
    QCOMPARE(seen, QList<int>({1, 2, 3, 1000, -1}));
    QCOMPARE(progress.size(), 1);
    QCOMPARE(progress.front(), QVariantList({"counting", 1.0, ""}));
  }

  void aReplacedJobDeliversNothing() {
    JobRunner runner;
    JobSlot slot(runner);
    QList<int> seen;
    for (const int job : {1, 2}) {
      slot.start(
          JobKind::Plain,
          [&seen, job](JobLink& link) {
            link.post([&seen, job] { seen << job * 10; });
            return job;
          },
          [&](int result) { seen << result; });
    }
    QTRY_VERIFY(runner.idle());
    QCOMPARE(seen, QList<int>({20, 2}));
  }

  void cancelFreesTheSlotAtOnceAndStopsTheWork() {
    JobRunner runner;
    JobSlot slot(runner);
    const QSignalSpy cancelled(&slot, &JobSlot::cancelled);
    slot.start(JobKind::Plain, runUntilStopped, [](int) {});
    slot.cancel();
    QVERIFY(!slot.busy());
    QTRY_VERIFY(runner.idle());
    QCOMPARE(cancelled.size(), 1);
  }

  void anExceptionBecomesAMessage() {
    JobRunner runner;
    JobSlot slot(runner);
    const QSignalSpy failed(&slot, &JobSlot::failed);
    slot.start(JobKind::Plain, [](JobLink&) -> int { refuse("a.npz: too short"); }, [](int) {});
    QTRY_COMPARE(failed.size(), 1);
    QCOMPARE(failed.front().front(), "a.npz: too short");
    QVERIFY(!slot.busy());
  }

  void timedAndHeavyJobsWaitForEachOtherButAPlainOneDoesNot() {
    JobRunner runner;
    JobSlot first(runner);
    JobSlot second(runner);
    JobSlot abandoned(runner);
    JobSlot plain(runner);
    std::atomic<int> started = 0;
    const auto count = [&](JobLink&) { return ++started; };
    first.start(JobKind::Timed, runUntilStopped, [](int) {});
    abandoned.start(JobKind::Timed, count, [](int) {});
    second.start(JobKind::Heavy, count, [](int) {});
    plain.start(JobKind::Plain, [](JobLink&) { return 0; }, [](int) {});
    QTRY_VERIFY(!plain.busy());
    QCOMPARE(started.load(), 0);
    abandoned.cancel();
    first.cancel();
    QTRY_VERIFY(runner.idle());
    QCOMPARE(started.load(), 1);
  }

  void destroyingTheRunnerStopsItsJobs() {
    bool stopped = false;
    {
      JobRunner runner;
      JobSlot slot(runner);
      slot.start(
          JobKind::Timed,
          [&](JobLink& link) {
            stopped = !test::message_of<Cancelled>([&] { runUntilStopped(link); }).isEmpty();
            return 0;
          },
          [](int) {});
    }
    QVERIFY(stopped);
  }
};

ASSAY_SUITE(JobSlotTest)
#include "job_slot_test.moc"
