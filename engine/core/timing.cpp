#include "assay/core/timing.h"

#include <algorithm>
#include <cmath>

namespace assay {

Timing Timing::of(std::vector<double> runs_ms) {
  if (runs_ms.empty()) return {};
  std::ranges::sort(runs_ms);
  const auto quantile = [&](double share) {
    const double position = share * static_cast<double>(runs_ms.size() - 1);
    const auto below = static_cast<size_t>(position);
    return std::lerp(runs_ms[below], runs_ms[std::min(below + 1, runs_ms.size() - 1)],
                     position - static_cast<double>(below));
  };
  // For normal noise the range is 1.349 σ, and the median's standard error 1.253 σ / √n.
  constexpr double kErrorPerRange = 1.253 / 1.349;
  return {quantile(0.5),
          kErrorPerRange * (quantile(0.75) - quantile(0.25)) / std::sqrt(runs_ms.size())};
}

}  // namespace assay
