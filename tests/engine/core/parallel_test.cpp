#include "assay/core/parallel.h"

#include <atomic>
#include <thread>
#include <vector>

#include "assay/core/error.h"
#include "engine/core/subnormals.h"
#include "engine/core/thread_team.h"
#include "tests/support/suite.h"

using namespace assay;

class ParallelTest : public QObject {
  Q_OBJECT

 private slots:
  void every_task_runs_once_and_no_worker_is_shared() {
    with_threads(4, [] {
      for (const int tasks : {0, 1, 3, 1000}) {
        std::vector<std::atomic<int>> runs(tasks);
        std::vector<std::atomic<int>> busy(3);
        std::atomic<bool> shared = false;
        parallel_for(tasks, 3, [&](int64_t task, int worker) {
          if (++busy.at(worker) != 1) shared = true;
          ++runs[task];
          --busy[worker];
        });
        QVERIFY(!shared);
        for (const auto& count : runs) QCOMPARE(count.load(), 1);
      }
    });
  }

  void a_team_runs_every_task_once_whoever_turns_up() {
    with_threads(4, [] {
      const ThreadTeam team(4);
      for (int round = 0; round < 2000; ++round) {
        // Long enough for the helpers to leave.
        if (round % 500 == 499) std::this_thread::sleep_for(std::chrono::milliseconds(2));
        const int workers = 2 + round % 5;
        std::vector<int> runs(round % 9);
        std::vector<std::atomic<int>> busy(workers);
        std::atomic<int> faults = 0;
        parallel_for(std::ssize(runs), workers, [&](int64_t task, int worker) {
          if (++busy.at(worker) != 1) ++faults;
          std::atomic<int> inner = 0;
          parallel_for(round % 7 == 0 ? 3 : 1, 3,
                       [&](int64_t index, int) { inner += index == 0 ? 1 : 0; });
          runs[task] += inner;
          --busy[worker];
        });
        QCOMPARE(faults.load(), 0);
        QCOMPARE(runs, std::vector(runs.size(), 1));
      }
    });
  }

  void a_teams_helpers_share_the_work_and_pass_on_what_they_throw() {
    with_threads(2, [] {
      const ThreadTeam team(2);
      std::atomic<bool> has_begun = false;
      const auto fail_in_the_helper = [&](int64_t task, int /*worker*/) {
        if (task == 1 && !has_begun.exchange(true)) throw Error("from the helper");
        while (!has_begun) std::this_thread::yield();
      };
      QVERIFY_THROWS_EXCEPTION(Error, parallel_for(2, 2, fail_in_the_helper));
      parallel_for(2, 2, fail_in_the_helper);
    });
  }

  void tasks_take_subnormals_for_zero_just_while_their_caller_does() {
#if !defined(__x86_64__) && !defined(__aarch64__)
    QSKIP("they are flushed only on x86-64 and Arm64");
#endif
    const auto count_zeros = [] {
      std::atomic<int> zeros = 0;
      parallel_for(64, 2, [&](int64_t /*task*/, int /*worker*/) {
        const volatile float subnormal = 1e-40F;
        zeros += subnormal * 1e30F == 0 ? 1 : 0;
      });
      return zeros.load();
    };
    // On a new thread, because TBB gives a thread's tasks the mode in which it first started any.
    int while_flushing = 0;
    int afterwards = 0;
    std::thread([&] {
      {
        const SubnormalsAsZero mode;
        while_flushing = count_zeros();
      }
      afterwards = count_zeros();
    }).join();
    QCOMPARE(while_flushing, 64);
    QCOMPARE(afterwards, 0);
  }

  void with_threads_sets_what_is_available() {
    with_threads(1, [] { QCOMPARE(available_threads(), 1); });
    with_threads(3, [] { QCOMPARE(available_threads(), 3); });
  }

  void an_error_in_a_task_reaches_the_caller() {
    ASSAY_VERIFY_REFUSED(parallel_for(8, 2,
                                      [](int64_t task, int) {
                                        if (task == 7) refuse("task {}", task);
                                      }),
                         "task 7");
  }
};

ASSAY_SUITE(ParallelTest)
#include "parallel_test.moc"
