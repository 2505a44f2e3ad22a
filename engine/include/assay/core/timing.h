#pragma once

#include <chrono>
#include <vector>

namespace assay {

class Stopwatch {
 public:
  double elapsed_ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Repeated timings of one thing, summarised so that a few slow runs do not matter.
struct Timing {
  double median_ms = 0;
  double noise_ms = 0;  ///< The standard error of the median, from the interquartile range.

  /// Zero for no runs.
  static Timing of(std::vector<double> runs_ms);
};

}  // namespace assay
