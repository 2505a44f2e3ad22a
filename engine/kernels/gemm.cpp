#include "assay/kernels/gemm.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "assay/core/aligned_buffer.h"
#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/drivers/workers.h"
#include "engine/kernels/strided_matrix.h"

namespace assay {
namespace {

/// A block of `a` stays in the second-level cache, and a panel of `b` in the first.
constexpr int64_t kGemmBlockRows = 40 * kTileRows;
constexpr int64_t kGemmBlockDepth = 256;

/// The product as that of a vector and a matrix, if it is one that can be read where it lies.
std::optional<VectorProductTask> as_vector_product(const Layout& a, const Layout& b) {
  const int rows = a.rank() - 2;
  const int columns = rows + 1;
  const bool by_row = a.extent(rows) == 1;
  if (!by_row && b.extent(columns) != 1) return std::nullopt;
  const VectorProductTask task{.vector = nullptr,
                               .vector_stride = by_row ? a.stride(columns) : b.stride(rows),
                               .matrix = nullptr,
                               .depth = b.extent(rows),
                               .depth_stride = by_row ? b.stride(rows) : a.stride(columns),
                               .outputs = a.extent(rows) * b.extent(columns),
                               .output_stride = by_row ? b.stride(columns) : a.stride(rows),
                               .output = nullptr};
  const bool readable =
      task.output_stride == 1 || (task.vector_stride == 1 && task.depth_stride == 1);
  return readable ? std::optional(task) : std::nullopt;
}

}  // namespace

class Gemm::Driver {
 public:
  Driver(const Layout& a, const Layout& b, const Target& target)
      : path_(&vector_path(target)),
        a_(a),
        b_(b),
        row_axis_(a.rank() - 2),
        m_(a.extent(row_axis_)),
        k_(a.extent(row_axis_ + 1)),
        n_(b.extent(row_axis_ + 1)),
        batch_(a.size() / (m_ * k_)),
        depth_(ceil_div(k_, ceil_div(k_, kGemmBlockDepth))),
        packs_a_(k_ > 1 && a.stride(row_axis_ + 1) != 1),
        zeros_(path_->panel_columns + kMaxLanes),
        vector_product_(as_vector_product(a, b)) {
    if (vector_product_) {
      workers_ = workers_for(batch_ * m_ * k_ * n_ / path_->lanes, target.threads);
      return;
    }
    workers_ = workers_for(batch_ * round_up(m_, kTileRows) * k_ * ceil_div(n_, path_->lanes),
                           target.threads);
    // Columns are divided first, since workers that divide the rows each pack all of `b`.
    const int64_t parts = batch_ % workers_ == 0 ? 1 : workers_;
    column_parts_ = std::min(parts, ceil_div(n_, path_->panel_columns));
    const int64_t tiles = ceil_div(m_, kTileRows);
    row_parts_ =
        std::min(tiles, round_up(ceil_div(m_, kGemmBlockRows), ceil_div(parts, column_parts_)));
    const int64_t pitch = packs_a_ ? depth_ : a.stride(row_axis_);
    for (int64_t row = 0; row < ceil_div(tiles, row_parts_) * kTileRows; ++row) {
      row_offsets_.push_back(row * pitch * kWordBytes);
    }
  }

  size_t scratch_bytes() const { return workers_ * worker_bytes(); }

  void run(const float* a, const float* b, float* result, std::byte* scratch) const {
    if (vector_product_) return multiply_vectors(a, b, result);
    parallel_for(batch_ * row_parts_ * column_parts_, workers_, [&](int64_t task, int worker) {
      const int64_t matrix = task / column_parts_ / row_parts_;
      multiply(a + matrix_offset(a_, matrix), b + matrix_offset(b_, matrix),
               share_of(m_, task / column_parts_ % row_parts_, row_parts_, kTileRows),
               share_of(n_, task % column_parts_, column_parts_, path_->panel_columns),
               result + matrix * m_ * n_,
               reinterpret_cast<float*>(scratch + worker * worker_bytes()));
    });
  }

 private:
  int64_t worker_bytes() const {
    const int64_t lines = path_->panel_columns + (packs_a_ ? std::ssize(row_offsets_) : 0);
    return round_up(lines * depth_ * kWordBytes, kAlignment);
  }

  void multiply_vectors(const float* a, const float* b, float* result) const {
    const int64_t parts = batch_ % workers_ == 0 ? 1 : workers_;
    parallel_for(batch_ * parts, workers_, [&](int64_t index, int /*worker*/) {
      const int64_t matrix = index / parts;
      VectorProductTask task = *vector_product_;
      const Share share = share_of(task.outputs, index % parts, parts, kMaxLanes);
      const float* left = a + matrix_offset(a_, matrix);
      const float* right = b + matrix_offset(b_, matrix);
      task.vector = m_ == 1 ? left : right;
      task.matrix = (m_ == 1 ? right : left) + share.first * task.output_stride;
      task.output = result + matrix * task.outputs + share.first;
      task.outputs = share.count;
      path_->multiply_vector(task);
    });
  }

  void multiply(const float* a, const float* b, Share rows, Share columns, float* result,
                float* scratch) const {
    const Epilogue epilogue{
        reinterpret_cast<const std::byte*>(zeros_.data()), nullptr, nullptr, {}};
    float* panel = scratch;
    float* packed_a = scratch + path_->panel_columns * depth_;
    const int64_t end = columns.first + columns.count;
    for (int64_t k = 0; k < k_; k += depth_) {
      const WordRun run{0, std::min(k_ - k, depth_)};
      const float* block = a + rows.first * a_.stride(row_axis_) + k * a_.stride(row_axis_ + 1);
      if (packs_a_) {
        pack_matrix(block, rows.count, a_.stride(row_axis_), run.words, a_.stride(row_axis_ + 1),
                    packed_a, depth_);
      }
      for (int64_t column = columns.first; column < end; column += path_->panel_columns) {
        const int64_t count = std::min(end - column, path_->panel_columns);
        pack_panel(b + k * b_.stride(row_axis_) + column * b_.stride(row_axis_ + 1), run.words,
                   b_.stride(row_axis_), count, b_.stride(row_axis_ + 1), panel,
                   round_up(count, path_->lanes));
        path_->fp32_product.multiply(
            {.input = reinterpret_cast<const std::byte*>(packs_a_ ? packed_a : block),
             .row_offsets = row_offsets_.data(),
             .rows = rows.count,
             .runs = &run,
             .run_count = 1,
             .panel = reinterpret_cast<const std::byte*>(panel),
             .columns = count,
             .output = result + rows.first * n_ + column,
             .output_stride = n_,
             .resumes = k > 0,
             .finishes = k + run.words == k_,
             .epilogue = &epilogue,
             .channel = 0});
      }
    }
  }

  const VectorPath* path_;
  Layout a_;
  Layout b_;
  int row_axis_;
  int64_t m_;
  int64_t k_;
  int64_t n_;
  int64_t batch_;
  int64_t depth_;
  bool packs_a_;
  std::vector<float> zeros_;
  std::optional<VectorProductTask> vector_product_;
  int workers_ = 1;
  int64_t row_parts_ = 1;
  int64_t column_parts_ = 1;
  std::vector<int64_t> row_offsets_;
};

Gemm::Gemm(const Layout& a, const Layout& b, const Target& target)
    : driver_(std::make_shared<Driver>(a, b, target)) {}

size_t Gemm::scratch_bytes() const { return driver_->scratch_bytes(); }

void Gemm::run(const float* a, const float* b, float* result, std::byte* scratch) const {
  driver_->run(a, b, result, scratch);
}

}  // namespace assay
