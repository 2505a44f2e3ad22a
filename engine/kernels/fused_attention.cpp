#include "engine/kernels/fused_attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "assay/core/aligned_buffer.h"
#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/drivers/workers.h"
#include "engine/kernels/strided_matrix.h"

namespace assay {
namespace {

/// A block of scores shares the first-level cache with a panel of keys.
constexpr int64_t kScoreBlockBytes = 16 << 10;
/// Each block reads all the keys and values, so it must be large enough to pay for that.
constexpr int64_t kLeastBlockRows = 4 * kTileRows;
/// Vector operations for each vector of scores, beside the products.
constexpr int64_t kWeighingSteps = 30;
/// So many single queries read their common keys and values together.
constexpr int64_t kMostSharers = 8;

int64_t whole_lines(int64_t floats) { return round_up(floats, kMaxLanes); }

}  // namespace

bool FusedAttention::reads_in_place(const Layout& key, const Layout& value) {
  const auto has_neighbours = [](const Layout& matrices) {
    return matrices.strides().back() == 1 || matrices.stride(matrices.rank() - 2) == 1;
  };
  return has_neighbours(key) && has_neighbours(value);
}

FusedAttention::FusedAttention(AttentionShape shape, const Target& target)
    : path_(&vector_path(target)),
      shape_(std::move(shape)),
      row_axis_(shape_.query.rank() - 2),
      queries_(shape_.query.extent(row_axis_)),
      depth_(shape_.key.extent(row_axis_)),
      keys_(shape_.value.extent(row_axis_)),
      width_(shape_.value.extent(row_axis_ + 1)),
      matrices_(shape_.query.size() / (queries_ * depth_)),
      block_rows_(std::min(queries_,
                           std::max(kScoreBlockBytes / (keys_ * kWordBytes) / kTileRows * kTileRows,
                                    kLeastBlockRows))),
      workers_(workers_for(
          matrices_ * queries_ * ceil_div(keys_, path_->lanes) * (depth_ + width_ + kWeighingSteps),
          target.threads)),
      // Workers that divide a matrix's rows each pack its keys and values.
      row_parts_(
          std::min(workers_ / std::gcd(matrices_, workers_), ceil_div(queries_, kTileRows))) {
  if (queries_ > 1 || shape_.score_quantization || shape_.output_quantization) {
    by_keys_.emplace(PackedProduct::Form{shape_.query, shape_.key, shape_.score_quantization,
                                         shape_.query_scaling, shape_.key_scaling},
                     block_rows_, *path_);
    by_values_.emplace(PackedProduct::Form{Layout(DType::Float32, {block_rows_, keys_}),
                                           shape_.value, shape_.output_quantization},
                       block_rows_, *path_);
  }
  const auto complete = [&](std::vector<int64_t>& starts, const Layout& layout) {
    while (std::ssize(starts) < matrices_)
      starts.push_back(matrix_offset(layout, std::ssize(starts)));
  };
  complete(shape_.key_starts, shape_.key);
  complete(shape_.value_starts, shape_.value);
  if (!shape_.bias) return;
  const Layout& bias = *shape_.bias;
  const int rows = bias.rank() - 2;
  for (int64_t row = 0; row < matrices_ * queries_; ++row) {
    bias_offsets_.push_back(matrix_offset(bias, row / bias.extent(rows)) +
                            row % bias.extent(rows) * bias.stride(rows));
  }
}

int64_t FusedAttention::worker_bytes() const {
  if (by_keys_) {
    return by_keys_->scratch_bytes() + by_values_->scratch_bytes() +
           whole_lines(block_rows_ * keys_) * kWordBytes;
  }
  return (whole_lines(kMostSharers * depth_) + whole_lines(kMostSharers * keys_) +
          whole_lines(kMostSharers * width_)) *
         kWordBytes;
}

// `first_row` counts through all the matrices.
void FusedAttention::weigh(float* scores, int64_t first_row, int64_t rows,
                           const float* bias) const {
  apply_scaling(*path_, shape_.score_scaling, scores, rows * keys_);
  for (int64_t row = 0; row < rows && shape_.bias; ++row) {
    float* line = scores + row * keys_;
    path_->apply({PointwiseOp::Add}, {line, false},
                 {bias + bias_offsets_[first_row + row], shape_.bias->strides().back() == 0}, line,
                 keys_);
  }
  path_->softmax({{rows, keys_, 1}, 1, scores, scores});
  // A row is divided by its sum, and so is NaN throughout or nowhere.
  for (int64_t row = 0; row < rows && shape_.zeroes_nan; ++row) {
    if (std::isnan(scores[row * keys_])) std::fill_n(scores + row * keys_, keys_, 0.0F);
  }
}

// As a decoder does for each new token. Packing would take longer than the products.
void FusedAttention::attend_singly(const Operands& at, int64_t first, int64_t count,
                                   float* scratch) const {
  const auto multiply_by = [&](const float* vectors, const float* matrix, const Layout& layout,
                               float* outputs) {
    const int64_t depth = layout.extent(row_axis_);
    const int64_t columns = layout.extent(row_axis_ + 1);
    path_->multiply_vector({vectors, 1, matrix, depth, layout.stride(row_axis_), columns,
                            layout.stride(row_axis_ + 1), outputs, count, depth, columns});
  };
  float* queries = scratch;
  float* scores = queries + whole_lines(kMostSharers * depth_);
  float* results = scores + whole_lines(kMostSharers * keys_);
  for (int64_t index = 0; index < count; ++index) {
    pack_matrix(at.query + matrix_offset(shape_.query, first + index), 1, 0, depth_,
                shape_.query.stride(row_axis_ + 1), queries + index * depth_, depth_);
  }
  apply_scaling(*path_, shape_.query_scaling, queries, count * depth_);
  apply_scaling(*path_, shape_.key_scaling, queries, count * depth_);
  multiply_by(queries, at.key + shape_.key_starts[first], shape_.key, scores);
  weigh(scores, first, count, at.bias);
  multiply_by(scores, at.value + shape_.value_starts[first], shape_.value, results);
  for (int64_t index = 0; index < count; ++index) {
    std::copy_n(results + index * width_, width_,
                at.output + matrix_offset(shape_.output, first + index));
  }
}

// How many matrices from `first` on, and before `end`, have the same keys and values.
int64_t FusedAttention::count_sharers(int64_t first, int64_t end) const {
  int64_t next = first + 1;
  while (next < std::min(end, first + kMostSharers) &&
         shape_.key_starts[next] == shape_.key_starts[first] &&
         shape_.value_starts[next] == shape_.value_starts[first])
    ++next;
  return next - first;
}

void FusedAttention::attend_in_blocks(const Operands& at, int64_t matrix, int64_t part,
                                      std::byte* scratch) const {
  std::byte* keys = scratch;
  std::byte* values = keys + by_keys_->scratch_bytes();
  auto* scores = reinterpret_cast<float*>(values + by_values_->scratch_bytes());
  by_keys_->pack(at.key + shape_.key_starts[matrix], keys);
  by_values_->pack(at.value + shape_.value_starts[matrix], values);

  const float* queries = at.query + matrix_offset(shape_.query, matrix);
  float* output = at.output + matrix_offset(shape_.output, matrix);
  const int64_t output_stride = shape_.output.stride(row_axis_);
  const Share share = share_of(queries_, part, row_parts_, kTileRows);
  const int64_t end = share.first + share.count;
  for (int64_t first = share.first; first < end; first += block_rows_) {
    const int64_t rows = std::min(end - first, block_rows_);
    by_keys_->multiply(queries + first * shape_.query.stride(row_axis_), rows, scores, keys_, keys);
    weigh(scores, matrix * queries_ + first, rows, at.bias);
    by_values_->multiply(scores, rows, output + first * output_stride, output_stride, values);
  }
}

void FusedAttention::run(const Operands& at, std::byte* scratch) const {
  if (by_keys_) {
    return parallel_for(matrices_ * row_parts_, workers_, [&](int64_t task, int worker) {
      attend_in_blocks(at, task / row_parts_, task % row_parts_, scratch + worker * worker_bytes());
    });
  }
  parallel_for(workers_, workers_, [&](int64_t part, int worker) {
    const auto [begin, size] = share_of(matrices_, part, workers_);
    for (int64_t first = begin, count = 0; first < begin + size; first += count) {
      count = count_sharers(first, begin + size);
      attend_singly(at, first, count, reinterpret_cast<float*>(scratch + worker * worker_bytes()));
    }
  });
}

}  // namespace assay
