#pragma once

#include <tbb/task_group.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <optional>

#include "assay/core/parallel.h"

namespace assay {

/// One parallel_for, cut into even runs of neighbouring tasks. Those keep each thread on the data
/// that it wrote in the last layer.
struct ParallelJob {
  detail::TaskFunction function;
  const void* body;
  int64_t tasks;
  int parts;
  bool flushes_subnormals;

  void run_part(int part) const;
};

/// While it lives, the threads that help with this thread's parallel_for wait for the next one, and
/// do not go back to TBB in between. Handing work over then takes a third of the time, which counts
/// where a model's steps last some microseconds each.
///
/// It never waits for a thread to arrive: a part that nobody has begun is taken by whoever is free.
class ThreadTeam {
 public:
  /// Where this thread has a team of that size already, it keeps that one.
  explicit ThreadTeam(int threads);
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  /// Runs the job, perhaps in fewer parts, unless this thread has no team or is in the middle of a
  /// job.
  static bool try_run(ParallelJob job);

 private:
  enum class State { Idle, Posted, Running };

  // Two cache lines, since processors fetch them in pairs.
  struct alignas(128) Seat {
    std::atomic<State> state = State::Idle;
    std::atomic<bool> is_dismissed = false;
    std::atomic<bool> is_called = false;
    std::atomic<bool> is_taken = false;
    bool lacks_helpers = false;
    ParallelJob job{};
    std::exception_ptr error;
  };

  static constexpr int kMostSeats = 64;

  void run(const ParallelJob& job);
  bool take_part(int part);
  void serve(int part);

  int size_;
  ThreadTeam* outer_;
  std::optional<tbb::task_group> helpers_;
  std::optional<std::array<Seat, kMostSeats>> seats_;  // The first is the caller's.
};

}  // namespace assay
