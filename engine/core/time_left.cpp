#include "engine/core/time_left.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// The first moments of a job say little of the rest.
constexpr double kLeastWatchedMs = 3000;
constexpr double kLeastWatchedFraction = 0.05;
// Parts of a job may overlap by a little.
constexpr double kRestartFall = 0.1;
// The estimate takes in a change of pace over this share of the time that is left, or at least this
// long.
constexpr double kDriftShare = 0.15;
constexpr double kQuickestDriftMs = 2000;
// A job that skips a part leaps ahead, and then the estimate must follow at once.
constexpr double kMostLag = 2;
// The figure that is shown rises only once it is too low by this factor.
constexpr double kShownRise = 1.3;

constexpr double kMinuteSeconds = 60;
constexpr double kHourSeconds = 3600;

// Upwards, to steps that claim no more than an estimate knows.
double rounded_seconds(double ms) {
  const double seconds = ms / 1000;
  const double step = seconds <= 30                    ? 5
                      : seconds <= 90                  ? 10
                      : seconds <= 15 * kMinuteSeconds ? kMinuteSeconds
                      : seconds <= 2 * kHourSeconds    ? 5 * kMinuteSeconds
                                                       : kHourSeconds;
  return std::max(std::ceil(seconds / step), 1.0) * step;
}

}  // namespace

void TimeLeft::observe(double fraction, double now_ms) {
  if (std::isnan(fraction)) return;
  fraction = std::clamp(fraction, 0.0, 1.0);
  if (!first_ || fraction < latest_.fraction - kRestartFall) {
    *this = {};
    first_ = latest_ = {fraction, now_ms};
  }
  const double passed_ms = now_ms - latest_.at_ms;
  latest_ = {std::max(fraction, latest_.fraction), now_ms};
  const double done = latest_.fraction - first_->fraction;
  const double watched_ms = now_ms - first_->at_ms;
  if (watched_ms < kLeastWatchedMs || done < kLeastWatchedFraction || latest_.fraction == 1) {
    left_ms_.reset();
    shown_seconds_ = 0;
    return;
  }
  const double suggested_ms = watched_ms / done * (1 - latest_.fraction);
  const double counted_ms = left_ms_ ? std::max(*left_ms_ - passed_ms, 0.0) : suggested_ms;
  const double drift_ms =
      std::max(kDriftShare * std::min(counted_ms, suggested_ms), kQuickestDriftMs);
  const double left =
      std::min(suggested_ms + (counted_ms - suggested_ms) * std::exp(-passed_ms / drift_ms),
               kMostLag * suggested_ms);
  left_ms_ = left;
  if (rounded_seconds(left) < shown_seconds_ || left > kShownRise * 1000 * shown_seconds_)
    shown_seconds_ = rounded_seconds(left);
}

std::string TimeLeft::text() const {
  if (shown_seconds_ == 0) return {};
  if (shown_seconds_ <= 90) return fmt::format("about {:.0f} s left", shown_seconds_);
  return shown_seconds_ <= 2 * kHourSeconds
             ? fmt::format("about {:.0f} min left", shown_seconds_ / kMinuteSeconds)
             : fmt::format("about {:.0f} h left", shown_seconds_ / kHourSeconds);
}

}  // namespace assay
