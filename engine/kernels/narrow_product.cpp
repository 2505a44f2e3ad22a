#include "engine/kernels/narrow_product.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "assay/core/aligned_buffer.h"
#include "engine/core/subnormals.h"
#include "engine/formats/half.h"
#include "engine/kernels/drivers/vector_path.h"
#include "engine/tensor/strided_copy.h"

namespace assay {
namespace {

/// Widening a block takes about as long as this many rows take to widen it for themselves.
constexpr int64_t kMostSingleRows = 2;
/// The rows that share a widened block, and stay in the second-level cache.
constexpr int64_t kNarrowBandRows = 40 * kTileRows;
constexpr int64_t kWidenedDepth = kMostGroupSize;
/// Halves have no scales, and so need groups only as a unit of padding.
constexpr int64_t kHalfGroupSize = 32;

uint32_t with_even_nibbles_first(uint32_t word) {
  const auto swap = [&](uint32_t mask, int distance) {
    const uint32_t difference = (word ^ word >> distance) & mask;
    word ^= difference | difference << distance;
  };
  swap(0x00F000F0, 4);
  swap(0x0000FF00, 8);
  return word;
}

}  // namespace

/// The weights in the order that NarrowTask describes.
class NarrowProduct::Panels {
 public:
  Panels(const GroupedWeights& weights, const VectorPath& path)
      : Panels(weights.bits == 4 ? NarrowFormat::Int4 : NarrowFormat::Int8, weights.rows(),
               weights.depth, weights.group_size(), weights.packed.shape()[2] / kWordBytes + 1,
               path) {
    const int64_t group_bytes = weights.packed.shape()[2];
    const auto* scales = weights.scales.data<float>();
    fill([&](int64_t column, uint32_t* words) {
      for (int64_t group = 0; group < groups; ++group, words += group_words_) {
        const int64_t at = column * groups + group;
        words[0] = (std::bit_cast<uint32_t>(scales[at]) & ~0xFFU) |
                   static_cast<uint32_t>(weights.zero_point(column, group));
        std::memcpy(words + 1, weights.packed.raw() + at * group_bytes, group_bytes);
        if (weights.bits == 4)
          std::transform(words + 1, words + group_words_, words + 1, with_even_nibbles_first);
      }
    });
  }

  Panels(const HalfWeights& weights, const VectorPath& path)
      : Panels(weights.element == Element::BFloat ? NarrowFormat::BFloat : NarrowFormat::Half,
               weights.floats.shape()[0], weights.floats.shape()[1], kHalfGroupSize,
               kHalfGroupSize / 2, path) {
    Tensor block;
    fill([&](int64_t column, uint32_t* words) {
      if (column % panel_columns_ == 0) {
        block = narrowed_to_16_bits(
            weights.element, weights.floats.slice(0, column, columns_of(column / panel_columns_)));
      }
      std::memcpy(words, block.data<uint16_t>() + column % panel_columns_ * depth,
                  depth * sizeof(uint16_t));
    });
  }

  int64_t count() const { return ceil_div(columns, panel_columns_); }
  int64_t first_column(int64_t panel) const { return panel * panel_columns_; }
  int64_t columns_of(int64_t panel) const {
    return std::min(panel_columns_, columns - first_column(panel));
  }
  size_t bytes() const { return words_.size(); }

  /// For the groups from `first` on.
  NarrowTask task(int64_t panel, int64_t first) const {
    const int64_t width = round_up(columns_of(panel), lanes_);
    const int64_t word = (first_column(panel) * groups + first * width) * group_words_;
    return {format_, words_.data() + word * kWordBytes, width, groups - first, group_size, nullptr,
            nullptr};
  }

  int64_t columns;
  int64_t depth;
  int64_t group_size;
  int64_t groups;

 private:
  Panels(NarrowFormat format, int64_t outputs, int64_t inputs, int64_t size, int64_t group_words,
         const VectorPath& path)
      : columns(outputs),
        depth(inputs),
        group_size(size),
        groups(ceil_div(inputs, size)),
        format_(format),
        group_words_(group_words),
        lanes_(path.lanes),
        panel_columns_(path.panel_columns),
        words_(round_up(outputs, path.lanes) * groups * group_words * kWordBytes) {}

  // `write(column, words)` gives one column's words, in order of column.
  template <class Write>
  void fill(const Write& write) {
    const int64_t length = groups * group_words_;
    std::vector<uint32_t> by_column(panel_columns_ * length);
    for (int64_t panel = 0; panel < count(); ++panel) {
      const int64_t width = round_up(columns_of(panel), lanes_);
      if (columns_of(panel) < width) std::ranges::fill(by_column, 0);
      for (int64_t column = 0; column < columns_of(panel); ++column)
        write(first_column(panel) + column, &by_column[column * length]);
      transpose_words(reinterpret_cast<const std::byte*>(by_column.data()), length, width, length,
                      words_.data() + first_column(panel) * length * kWordBytes, width);
    }
  }

  NarrowFormat format_;
  int64_t group_words_;  // Of one column.
  int64_t lanes_;
  int64_t panel_columns_;
  AlignedBuffer words_;
};

bool NarrowProduct::can_round_input(int64_t rows, const GroupedWeights& weights) {
  return rows <= kMostSingleRows && weights.bits == 4;
}

NarrowProduct::NarrowProduct(int64_t rows, const NarrowWeights& weights, std::vector<float> bias,
                             const Activation& activation, const Target& target, WeightStore* store,
                             bool rounds_input)
    : path_(&vector_path(target)),
      rows_(rows),
      rounds_input_(rounds_input),
      bias_(std::move(bias)),
      activation_(activation) {
  const auto pack = [&]() -> std::shared_ptr<const void> {
    return std::visit([&](const auto& own) { return std::make_shared<const Panels>(own, *path_); },
                      weights);
  };
  const auto* halves = std::get_if<HalfWeights>(&weights);
  const Tensor& source = halves != nullptr ? halves->floats : get<GroupedWeights>(weights).packed;
  const std::string form = fmt::format("narrow {} {} {}", path_->lanes, path_->panel_columns,
                                       halves != nullptr && halves->element == Element::BFloat);
  panels_ = std::static_pointer_cast<const Panels>(
      store == nullptr ? pack() : store->packed(source, form, pack));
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
