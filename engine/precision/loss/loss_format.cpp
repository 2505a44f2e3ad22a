#include "engine/precision/loss/loss_format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace assay {

std::string format_loss(double loss) {
  if (!std::isfinite(loss)) return "everything";
  const double percent = 100 * loss;
  if (percent > 0 && percent < 0.001) return "under 0.001%";
  return percent >= 99.5 ? fmt::format("{:.0f}%", percent)
                         : fmt::format("{:.{}g}%", percent, percent >= 1 ? 3 : 2);
}

std::string format_bound(double loss) {
  return format_loss(loss > 0 ? std::max(loss, 1.001e-5) : 0);
}

std::string describe_tail(const LossTail& tail) {
  if (tail.share == 0) return "no input loses anything";
  return fmt::format(
      "at most {} of inputs {}", format_loss(tail.share),
      tail.loss == 0 ? "lose anything" : "lose more than " + format_bound(tail.loss));
}

std::string format_time(double ms) {
  // Three figures round 999.5 up to the next unit.
  if (ms > 0 && ms < 0.9995e-3) return fmt::format("{:.3g} ns", ms * 1e6);
  if (ms > 0 && ms < 0.9995) return fmt::format("{:.3g} µs", ms * 1e3);
  if (ms < 999.5) return fmt::format("{:.3g} ms", ms);
  return ms < 999'500 ? fmt::format("{:.3g} s", ms / 1e3) : fmt::format("{:.0f} s", ms / 1e3);
}

std::string format_speedup(double speedup, double noise) {
  // Noise is rounded up, so that it never reads as none.
  return fmt::format("{:.2f}×", speedup) +
         (noise > 0 ? fmt::format(" ± {:.2f}", std::max(noise, 0.01)) : "");
}

}  // namespace assay
