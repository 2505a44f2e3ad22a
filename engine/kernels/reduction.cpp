// The kernels that combine inputs along an axis or under a window. They have no weights to prepare.

#include "assay/kernels/reduction.h"

#include "assay/core/aligned_buffer.h"
#include "assay/kernels/pooling.h"
#include "assay/kernels/quantization.h"
#include "assay/kernels/resampling.h"
#include "engine/kernels/drivers/bands.h"
#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/drivers/workers.h"

namespace assay {
namespace {

/// Vector operations for each vector of input.
constexpr int64_t kReductionSteps = 3;
constexpr int64_t kNormalizationSteps = 10;
constexpr int64_t kSoftmaxSteps = 30;

/// Shares the slabs among workers, or the columns where those are more. The axis itself is never
/// divided, so results do not depend on the number of threads.
template <class Kernel>
void share_axis_work(const AxisSplit& split, int64_t steps, int64_t output_length,
                     const float* input, float* output, const Target& target,
                     const Kernel& kernel) {
  const int64_t size = split.outer * split.length * split.inner;
  if (size == 0) return;
  const int64_t cache_lines = ceil_div(split.inner, kMaxLanes);
  const bool by_slab = split.outer >= cache_lines;
  const int workers = workers_for(size * steps / vector_path(target).lanes, target.threads);
  const int64_t parts = std::min<int64_t>(workers, by_slab ? split.outer : cache_lines);
  parallel_for(parts, workers, [&](int64_t part, int) {
    const Share slabs = by_slab ? share_of(split.outer, part, parts) : Share{0, split.outer};
    const Share columns =
        by_slab ? Share{0, split.inner} : share_of(split.inner, part, parts, kMaxLanes);
    kernel(AxisTask{{slabs.count, split.length, split.inner},
                    columns.count,
                    input + slabs.first * split.length * split.inner + columns.first,
                    output + slabs.first * output_length * split.inner + columns.first});
  });
}

/// Shares a pooling's windows among workers, where a pixel has so many `vectors`.
template <class Kernel>
void share_windows(int64_t batch, int64_t vectors, const Window& window, const Target& target,
                   const Kernel& kernel) {
  constexpr int64_t kStepsPerTap = 4;
  const auto taps = [](const WindowAxis& axis) {
    return axis.output * std::min(axis.kernel, axis.input);
  };
  const int64_t image_steps = kStepsPerTap * taps(window.height) * taps(window.width) * vectors;
  const int workers = workers_for(batch * image_steps, target.threads);
  const Bands bands(batch, window, window.height.output * window.width.output, workers,
                    kStripPixels);
  parallel_for(bands.size(), workers, [&](int64_t task, int /*worker*/) { kernel(bands[task]); });
}

}  // namespace

void reduce_axis(ReductionKind kind, const AxisSplit& split, const float* input, float* output,
                 const Target& target) {
  const VectorPath& path = vector_path(target);
  share_axis_work(split, kReductionSteps, 1, input, output, target,
                  [&](const AxisTask& task) { path.reduce(kind, task); });
}

void normalize_rows(const RowNormalization& how, int64_t rows, const float* input, float* output,
                    const Target& target) {
  const VectorPath& path = vector_path(target);
  share_axis_work({rows, how.length, 1}, kNormalizationSteps, how.length, input, output, target,
                  [&](const AxisTask& task) {
                    path.normalize(how, task.split.outer, task.input, task.output);
                  });
}

void softmax_axis(const AxisSplit& split, const float* input, float* output, const Target& target) {
  share_axis_work(split, kSoftmaxSteps, split.length, input, output, target,
                  vector_path(target).softmax);
}

void pool_windows(PoolingKind kind, int64_t batch, int64_t channels, const Window& window,
                  const float* input, float* output, const Target& target) {
  const VectorPath& path = vector_path(target);
  const int64_t image_size = window.height.input * window.width.input * channels;
  share_windows(batch, ceil_div(channels, path.lanes), window, target, [&](const Band& band) {
    path.pool(kind, {reinterpret_cast<const std::byte*>(input + band.image * image_size),
                     crop(window, band), channels, output + band.first_pixel * channels});
  });
}

void pool_quantized(int64_t batch, int64_t channels, const Window& window, const std::byte* input,
                    std::byte* output, const Target& target) {
  const VectorPath& path = vector_path(target);
  const int64_t image_size = window.height.input * window.width.input * channels;
  const int64_t vectors = ceil_div(channels, path.lanes * kWordBytes);
  share_windows(batch, vectors, window, target, [&](const Band& band) {
    path.pool_quantized({input + band.image * image_size,
                         crop(window, band),
                         channels,
                         nullptr,
                         {output + band.first_pixel * channels}});
  });
  const int64_t outputs = batch * window.height.output * window.width.output * channels;
  output[quantized_bytes(outputs) - 1] = input[quantized_bytes(batch * image_size) - 1];
}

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
