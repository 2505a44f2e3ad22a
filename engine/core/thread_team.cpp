#include "engine/core/thread_team.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <span>
#include <thread>
#include <utility>

#include "assay/core/timing.h"
#include "engine/core/subnormals.h"

namespace assay {
namespace {

// Longer than most steps that one thread runs alone, and short beside a scheduler's slice.
constexpr double kMostIdleMs = 0.2;

// Null during a job.
thread_local ThreadTeam* free_team = nullptr;

// Spins for a few microseconds at most, and then lets any other thread have the core.
template <class Condition>
bool spin_until(const Condition& holds) {
  constexpr int kSpins = 256;
  for (int spin = 0; spin < kSpins; ++spin) {
    if (holds()) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  std::this_thread::yield();
  return holds();
}

}  // namespace

void ParallelJob::run_part(int part) const {
  const SubnormalsAsZero mode(flushes_subnormals);
  const int64_t end = tasks * (part + 1) / parts;
  for (int64_t task = tasks * part / parts; task < end; ++task) function(body, task, part);
}

ThreadTeam::ThreadTeam(int threads)
    : size_(threads > 1 ? std::min(threads, tbb::this_task_arena::max_concurrency()) : 1),
      outer_(free_team) {
  if (outer_ == nullptr || outer_->size_ != size_)
    free_team = size_ > 1 && size_ <= kMostSeats ? this : nullptr;
}

ThreadTeam::~ThreadTeam() {
  free_team = nullptr;
  if (helpers_) {
    for (int part = 1; part < size_; ++part) (*seats_)[part].is_dismissed = true;
    helpers_->wait();
  }
  free_team = outer_;
}

bool ThreadTeam::try_run(ParallelJob job) {
  ThreadTeam* team = std::exchange(free_team, nullptr);
  if (team == nullptr) return false;
  job.parts = std::min(job.parts, team->size_);
  team->run(job);
  free_team = team;
  std::exception_ptr error;
  for (int part = 0; part < job.parts; ++part) {
    if (std::exception_ptr& own = (*team->seats_)[part].error) error = std::exchange(own, nullptr);
  }
  if (error) std::rethrow_exception(error);
  return true;
}

void ThreadTeam::run(const ParallelJob& job) {
  if (!helpers_) {
    helpers_.emplace();
    seats_.emplace();
  }
  const std::span seats = std::span(*seats_).first(job.parts);
  const bool lacks_helpers =
      !std::ranges::all_of(seats.subspan(1), [](const Seat& seat) { return seat.is_taken.load(); });
  for (int part = job.parts - 1; part >= 0; --part) {
    Seat& seat = seats[part];
    seat.job = job;
    seat.lacks_helpers = lacks_helpers;
    seat.state.store(State::Posted, std::memory_order_release);
    if (part > 0 && lacks_helpers && !seat.is_called.exchange(true))
      helpers_->run([this, part] { serve(part); });
  }
  for (int part = 0; part < job.parts; ++part) take_part(part);
  for (const Seat& seat : seats) {
    while (!spin_until([&] { return seat.state.load(std::memory_order_acquire) == State::Idle; })) {
    }
  }
}

// Returns whether it ran the part, and found that others may have nobody to run them.
bool ThreadTeam::take_part(int part) {
  Seat& seat = (*seats_)[part];
  State expected = State::Posted;
  if (seat.state.load(std::memory_order_relaxed) != expected ||
      !seat.state.compare_exchange_strong(expected, State::Running))
    return false;
  try {
    seat.job.run_part(part);
  } catch (...) {
    seat.error = std::current_exception();
  }
  const bool lacks_helpers = seat.lacks_helpers;
  seat.state.store(State::Idle, std::memory_order_release);
  return lacks_helpers;
}

void ThreadTeam::serve(int part) {
  Seat& seat = (*seats_)[part];
  seat.is_taken = true;
  const auto is_wanted = [&] {
    return seat.state.load(std::memory_order_relaxed) == State::Posted || seat.is_dismissed;
  };
  for (Stopwatch idle; !seat.is_dismissed && idle.elapsed_ms() < kMostIdleMs;) {
    if (!spin_until(is_wanted)) continue;
    const bool helps_others = take_part(part);
    for (int other = size_ - 1; helps_others && other > 0; --other) take_part(other);
    idle = Stopwatch();
  }
  seat.is_taken = false;
  seat.is_called = false;
}

}  // namespace assay
