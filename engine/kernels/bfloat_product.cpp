#include "engine/kernels/bfloat_product.h"

#include <algorithm>

#include "engine/core/subnormals.h"
#include "engine/formats/half.h"

namespace assay {
namespace {

/// Whole register tiles of 6 rows, and whole AMX tiles of 16.
constexpr int64_t kBandGrain = 48;
/// The input that passes by every panel before the next rows do, from the second-level cache.
constexpr int64_t kBandBytes = int64_t{512} * 1024;
/// The groups of a panel that all of a band's rows meet in the first-level cache.
constexpr int64_t kBlockGroups = 8;

}  // namespace

BFloatProduct::BFloatProduct(int64_t rows, const Tensor& weights, std::vector<float> bias,
                             const Activation& activation, const Target& target, WeightStore* store)
    : path_(&vector_path(target)),
      rows_(rows),
      columns_(weights.shape()[0]),
      depth_(weights.shape()[1]),
      activation_(activation) {
  const HalfWeights halves{weights, Element::BFloat};
  round_to_16_bits(Element::BFloat, bias.data(), std::ssize(bias), bias.data());
  if (path_->bfloat_product.multiply == nullptr) {
    widened_.emplace(rows, halves, std::move(bias), Activation(), target, store);
    bias_.resize(columns_ + kMaxLanes);  // Zeros, as the sums have theirs before they are rounded.
    return;
  }
  bias_ = std::move(bias);
  bias_.resize(columns_ + kMaxLanes);
  panels_ = NarrowPanels::shared(halves, *path_, store);
  // AMX adds a short band's terms in another order, so the bands take no account of threads.
  const int64_t band_rows = round_up(ceil_div(kBandBytes, row_bytes()), kBandGrain);
  bands_ = ceil_div(rows, band_rows);
  for (int64_t row = 0; row < std::min(rows, band_rows); ++row)
    row_offsets_.push_back(row * row_bytes());
  narrowing_workers_ = workers_for(rows * row_bytes() / kWordBytes, target.threads);
  // Reading the weights takes as long as a few rows do.
  workers_ = workers_for(
      (rows + kTileRows) * (row_bytes() / kWordBytes) * ceil_div(columns_, path_->lanes),
      target.threads);
}

int64_t BFloatProduct::row_bytes() const {
  return panels_->groups * panels_->group_size * int64_t{sizeof(uint16_t)};
}

size_t BFloatProduct::scratch_bytes() const {
  if (!widened_) return rows_ * row_bytes();
  return widened_->scratch_bytes() + (rows_ * (depth_ + columns_) + kMaxLanes) * sizeof(float);
}

size_t BFloatProduct::weight_bytes() const {
  return widened_ ? widened_->weight_bytes() : panels_->bytes();
}

void BFloatProduct::run_widened(const float* input, float* output, std::byte* scratch,
                                const float* residual) const {
  auto* rounded = reinterpret_cast<float*>(scratch + widened_->scratch_bytes());
  float* sums = rounded + rows_ * depth_;
  round_to_16_bits(Element::BFloat, input, rows_ * depth_, rounded);
  widened_->run(rounded, sums, scratch);
  round_to_16_bits(Element::BFloat, sums, rows_ * columns_, sums);
  path_->finish({.sums = sums,
                 .sum_stride = columns_,
                 .pixels = rows_,
                 .channels = columns_,
                 .bias = bias_.data(),
                 .activation = activation_,
                 .output = output,
                 .residual = residual,
                 .output_stride = columns_});
}

void BFloatProduct::multiply(const std::byte* pairs, Share band, int64_t panel, float* output,
                             const float* residual) const {
  const Epilogue epilogue{reinterpret_cast<const std::byte*>(bias_.data()), nullptr, nullptr,
                          activation_};
  const int64_t first = panels_->first_column(panel);
  const int64_t corner = band.first * columns_ + first;
  const int64_t group_words = panels_->group_size / 2;
  const int64_t blocks = ceil_div(panels_->groups, kBlockGroups);
  for (int64_t block = 0; block < blocks; ++block) {
    const Share groups = share_of(panels_->groups, block, blocks);
    const NarrowTask weights = panels_->task(panel, groups.first);
    const WordRun run{groups.first * group_words * kWordBytes, groups.count * group_words};
    const bool finishes = block + 1 == blocks;
    path_->bfloat_product.multiply(
        {.input = pairs + band.first * row_bytes(),
         .row_offsets = row_offsets_.data(),
         .rows = band.count,
         .runs = &run,
         .run_count = 1,
         .panel = weights.panel,
         .columns = panels_->columns_of(panel),
         .output = output + corner,
         .output_stride = columns_,
         .resumes = block > 0,
         .finishes = finishes,
         .epilogue = &epilogue,
         .channel = first,
         .residual = finishes && residual != nullptr ? residual + corner : nullptr,
         .prefetch_bytes = run.words * weights.width * kWordBytes});
  }
}

void BFloatProduct::run(const float* input, float* output, std::byte* scratch,
                        const float* residual) const {
  const SubnormalsAsZero mode;
  if (widened_) return run_widened(input, output, scratch, residual);
  parallel_for(narrowing_workers_, narrowing_workers_, [&](int64_t part, int /*worker*/) {
    const Share own = share_of(rows_, part, narrowing_workers_);
    for (int64_t row = own.first; row < own.first + own.count; ++row)
      path_->bfloat_product.narrow(input + row * depth_, depth_, scratch + row * row_bytes());
  });
  const int64_t count = panels_->count();
  parallel_for(bands_ * count, workers_, [&](int64_t task, int /*worker*/) {
    multiply(scratch, share_of(rows_, task / count, bands_, kBandGrain), task % count, output,
             residual);
  });
}

}  // namespace assay
