#include "engine/kernels/narrow_product.h"

#include <algorithm>

#include "assay/core/aligned_buffer.h"
#include "engine/core/subnormals.h"
#include "engine/kernels/drivers/vector_path.h"

namespace assay {
namespace {

/// Widening a block takes about as long as this many rows take to widen it for themselves.
constexpr int64_t kMostSingleRows = 2;
/// The rows that share a widened block, and stay in the second-level cache.
constexpr int64_t kNarrowBandRows = 40 * kTileRows;
constexpr int64_t kWidenedDepth = kMostGroupSize;

}  // namespace

bool NarrowProduct::can_round_input(int64_t rows, const GroupedWeights& weights) {
  return rows <= kMostSingleRows && weights.bits == 4;
}

NarrowProduct::NarrowProduct(int64_t rows, const NarrowWeights& weights, std::vector<float> bias,
                             const Activation& activation, const Target& target, WeightStore* store,
                             bool rounds_input)
    : path_(&vector_path(target)),
      panels_(NarrowPanels::shared(weights, *path_, store)),
      rows_(rows),
      rounds_input_(rounds_input),
      bias_(std::move(bias)),
      activation_(activation) {
  bias_.resize(panels_->columns + kMaxLanes);
  for (int64_t row = 0; row < std::min(rows, kNarrowBandRows); ++row)
    row_offsets_.push_back(row * panels_->depth * kWordBytes);
  workers_ = workers_for(
      (rows + kMostSingleRows) * panels_->depth * ceil_div(panels_->columns, path_->lanes),
      target.threads);
}

int64_t NarrowProduct::worker_bytes() const {
  // A single row's sums, the row with its padding, and the same rounded.
  const int64_t floats = rows_ <= kMostSingleRows
                             ? path_->panel_columns + 2 * panels_->groups * panels_->group_size
                             : path_->panel_columns * kWidenedDepth;
  return round_up(floats * kWordBytes, kAlignment);
}

size_t NarrowProduct::scratch_bytes() const { return workers_ * worker_bytes(); }

size_t NarrowProduct::weight_bytes() const { return panels_->bytes(); }

void NarrowProduct::multiply_singly(const float* input, Share panels, float* output,
                                    float* scratch) const {
  const int64_t padded = panels_->groups * panels_->group_size;
  float* row = scratch + path_->panel_columns;
  if (padded > panels_->depth) {
    std::fill(std::copy_n(input, panels_->depth, row), row + padded, 0.0F);
    input = row;
  }
  const RoundedRow rounded{reinterpret_cast<std::byte*>(row + padded),
                           reinterpret_cast<RoundedRow::Group*>(row + padded + padded / 2)};
  if (rounds_input_) path_->round_row(input, panels_->groups, panels_->group_size, rounded);
  for (int64_t panel = panels.first; panel < panels.first + panels.count; ++panel) {
    NarrowTask task = panels_->task(panel, 0);
    task.input = input;
    task.output = scratch;
    rounds_input_ ? path_->multiply_nibbles(task, rounded) : path_->multiply_narrow(task);
    const int64_t first = panels_->first_column(panel);
    path_->finish({.sums = scratch,
                   .sum_stride = task.width,
                   .pixels = 1,
                   .channels = panels_->columns_of(panel),
                   .bias = &bias_[first],
                   .activation = activation_,
                   .output = output + first,
                   .residual = nullptr,
                   .output_stride = panels_->columns});
  }
}

void NarrowProduct::multiply_together(const float* input, int64_t rows, int64_t panel,
                                      float* output, float* scratch) const {
  const Epilogue epilogue{reinterpret_cast<const std::byte*>(bias_.data()), nullptr, nullptr,
                          activation_};
  const int64_t first = panels_->first_column(panel);
  for (int64_t k = 0; k < panels_->depth; k += kWidenedDepth) {
    NarrowTask block = panels_->task(panel, k / panels_->group_size);
    block.groups = std::min(block.groups, kWidenedDepth / block.group_size);
    block.output = scratch;
    path_->widen_panel(block);
    const WordRun run{k * kWordBytes, std::min(kWidenedDepth, panels_->depth - k)};
    path_->fp32_product.multiply({.input = reinterpret_cast<const std::byte*>(input),
                                  .row_offsets = row_offsets_.data(),
                                  .rows = rows,
                                  .runs = &run,
                                  .run_count = 1,
                                  .panel = reinterpret_cast<const std::byte*>(scratch),
                                  .columns = panels_->columns_of(panel),
                                  .output = output + first,
                                  .output_stride = panels_->columns,
                                  .resumes = k > 0,
                                  .finishes = k + run.words == panels_->depth,
                                  .epilogue = &epilogue,
                                  .channel = first});
  }
}

void NarrowProduct::run(const float* input, float* output, std::byte* scratch) const {
  const SubnormalsAsZero mode;
  const int64_t count = panels_->count();
  const auto scratch_of = [&](int worker) {
    return reinterpret_cast<float*>(scratch + worker * worker_bytes());
  };
  if (rows_ <= kMostSingleRows) {
    return parallel_for(workers_, workers_, [&](int64_t part, int worker) {
      for (int64_t row = 0; row < rows_; ++row) {
        multiply_singly(input + row * panels_->depth, share_of(count, part, workers_),
                        output + row * panels_->columns, scratch_of(worker));
      }
    });
  }
  const int64_t bands = ceil_div(rows_, kNarrowBandRows);
  parallel_for(bands * count, workers_, [&](int64_t task, int worker) {
    const Share band = share_of(rows_, task / count, bands, kTileRows);
    multiply_together(input + band.first * panels_->depth, band.count, task % count,
                      output + band.first * panels_->columns, scratch_of(worker));
  });
}

}  // namespace assay
