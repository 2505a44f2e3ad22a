#pragma once

#include <optional>
#include <string>

namespace assay {

/// Estimates how long a job has to go, from the fractions that it reports. Those only roughly
/// follow the clock, so the estimate counts down by itself, and drifts towards what they suggest.
class TimeLeft {
 public:
  /// `now_ms` is on any steady clock. A fraction that falls by much starts the estimate afresh.
  void observe(double fraction, double now_ms);

  /// Empty until there is enough to go by.
  std::optional<double> left_ms() const { return left_ms_; }
  /// Such as "about 40 s left", or empty. It is rounded, and does not flicker between two figures.
  std::string text() const;

 private:
  struct Report {
    double fraction = 0;
    double at_ms = 0;
  };

  std::optional<Report> first_;
  Report latest_;
  std::optional<double> left_ms_;
  double shown_seconds_ = 0;
};

}  // namespace assay
