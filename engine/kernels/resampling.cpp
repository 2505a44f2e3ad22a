#include "assay/kernels/resampling.h"

#include "assay/core/aligned_buffer.h"
#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/drivers/workers.h"

namespace assay {

void resample_axis(const Resampling& resampling, const AxisSplit& split, const float* input,
                   float* output, const Target& target) {
  constexpr int64_t kStepsPerTap = 2;
  const VectorPath& path = vector_path(target);
  const int64_t outputs = std::ssize(resampling.starts) - 1;
  const int workers = workers_for(
      split.outer * std::ssize(resampling.taps) * ceil_div(split.inner, path.lanes) * kStepsPerTap,
      target.threads);
  const int64_t parts = split.outer < workers ? workers : 1;
  parallel_for(split.outer * parts, workers, [&](int64_t task, int /*worker*/) {
    const int64_t slab = task / parts;
    const Share share = share_of(outputs, task % parts, parts);
    path.resample({resampling.starts.data() + share.first, resampling.taps.data(), share.count,
                   split.inner, input + slab * split.length * split.inner,
                   output + (slab * outputs + share.first) * split.inner});
  });
}

}  // namespace assay
