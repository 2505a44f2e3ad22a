#pragma once

#include <ctime>

#include "assay/core/timing.h"

namespace assay {

/// Tells how much of its core the calling thread has had since this was made, which is nearly all
/// on a quiet machine.
class CoreShareWatch {
 public:
  double cpu_ms() const { return thread_ms() - start_ms_; }
  double share() const { return cpu_ms() / wall_.elapsed_ms(); }

 private:
  static double thread_ms() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e3 * static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_nsec);
  }

  Stopwatch wall_;
  double start_ms_ = thread_ms();
};

}  // namespace assay
