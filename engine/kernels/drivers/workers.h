#pragma once

#include <algorithm>
#include <cstdint>

namespace assay {

/// How many of `threads` are worth waking for about `steps` vector operations.
inline int workers_for(int64_t steps, int threads) {
  // About two microseconds of work: twice what it costs to hand some over and to wait for it.
  constexpr int64_t kStepsPerWorker = 10'000;
  return static_cast<int>(std::clamp<int64_t>(steps / kStepsPerWorker, 1, std::max(threads, 1)));
}

struct Share {
  int64_t first;
  int64_t count;

  bool operator==(const Share&) const = default;
};

/// One of `parts` nearly equal shares of `total` things. Each starts at a multiple of `grain`.
inline Share share_of(int64_t total, int64_t part, int64_t parts, int64_t grain = 1) {
  if (parts == 1) return {0, total};
  const int64_t grains = (total + grain - 1) / grain;
  const int64_t first = grains * part / parts * grain;
  return {first, std::min(grains * (part + 1) / parts * grain, total) - first};
}

}  // namespace assay
