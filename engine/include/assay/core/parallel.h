#pragma once

#include <cstdint>
#include <functional>

namespace assay {

/// The threads available to the caller: usable_cores(), unless inside with_threads().
int available_threads();

/// Runs `job` with `threads` threads available to it. 0 means usable_cores().
void with_threads(int threads, const std::function<void()>& job);

namespace detail {
using TaskFunction = void (*)(const void* body, int64_t task, int worker);
void run_tasks(int64_t tasks, int workers, TaskFunction function, const void* body);
}  // namespace detail

/// Calls `body(task, worker)` for each task from 0 to `tasks`, without allocating. `worker` is
/// below `workers`, and no two calls that overlap share one, so it can index scratch memory.
/// With one worker or one task, everything runs on the calling thread.
template <class Body>
void parallel_for(int64_t tasks, int workers, const Body& body) {
  if (workers <= 1 || tasks <= 1) {
    for (int64_t task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  const detail::TaskFunction call = [](const void* erased, int64_t task, int worker) {
    (*static_cast<const Body*>(erased))(task, worker);
  };
  detail::run_tasks(tasks, workers, call, &body);
}

}  // namespace assay
