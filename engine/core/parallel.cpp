#include "assay/core/parallel.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include <utility>
#include "engine/core/resource_limits.h"
#include "engine/core/subnormals.h"
#include "engine/core/thread_team.h"

namespace assay {

namespace {

// Only with_threads() may go past a CPU quota, which TBB's own count of cores ignores.
thread_local bool threads_are_chosen = false;

struct ChosenThreads {
  bool before = std::exchange(threads_are_chosen, true);
  ~ChosenThreads() { threads_are_chosen = before; }
};

}  // namespace

int available_threads() {
  const int in_arena = tbb::this_task_arena::max_concurrency();
  return threads_are_chosen ? in_arena : std::min(in_arena, usable_cores());
}

void with_threads(int threads, const std::function<void()>& job) {
  // TBB would otherwise warn and ignore a request for more threads than cores.
  const tbb::global_control limit(
      tbb::global_control::max_allowed_parallelism,
      static_cast<size_t>(std::max(threads, tbb::info::default_concurrency())));
  tbb::task_arena(threads > 0 ? threads : usable_cores()).execute([&] {
    const ChosenThreads chosen;
    job();
  });
}

void detail::run_tasks(int64_t tasks, int workers, TaskFunction function, const void* body) {
  const ParallelJob job{function, body, tasks, static_cast<int>(std::min<int64_t>(workers, tasks)),
                        SubnormalsAsZero::is_on()};
  if (ThreadTeam::try_run(job)) return;
  tbb::parallel_for(
      0, job.parts, [job](int part) { job.run_part(part); }, tbb::static_partitioner());
}

}  // namespace assay
