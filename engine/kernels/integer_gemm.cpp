#include "engine/kernels/integer_gemm.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "assay/core/aligned_buffer.h"
#include "engine/kernels/drivers/packed_weights.h"
#include "engine/kernels/drivers/quantized_values.h"
#include "engine/kernels/drivers/workers.h"
#include "engine/tensor/strided_copy.h"

namespace assay {
namespace {

constexpr int32_t kMiddleByte = 128;

// With room for the vector that quantising may write past the last row.
int64_t quantized_block_bytes(int64_t rows, int64_t words) {
  return round_up((rows * words + kMaxLanes) * kWordBytes, kAlignment);
}

}  // namespace

IntegerGemm::IntegerGemm(const Extents& extents, const Quantization& a, const Quantization& b,
                         const Target& target)
    : path_(&vector_path(target)),
      extents_(extents),
      a_(a),
      b_(b),
      words_(ceil_div(extents.depth, values_per_word(path_->int8_product.encoding))),
      workers_(workers_for(
          extents.batch * extents.rows * words_ * ceil_div(extents.columns, path_->lanes),
          target.threads)),
      scales_(path_->panel_columns + kMaxLanes, b.scale),
      zeros_(scales_.size()) {
  if (b.zero_point != kMiddleByte)
    refuse("the zero point of its second input is {}, but must be {}", b.zero_point, kMiddleByte);
  if (extents.depth > kMostDepth)
    refuse("an int8 sum of {} terms could overflow 32 bits", extents.depth);
  for (int64_t row = 0; row < extents.rows; ++row)
    row_offsets_.push_back(row * words_ * kWordBytes);
}

int64_t IntegerGemm::worker_bytes() const {
  return quantized_block_bytes(extents_.rows, words_) +
         2 * quantized_block_bytes(path_->panel_columns, words_) +
         quantized_block_bytes(path_->panel_columns, 1);
}

void IntegerGemm::multiply(const float* a, const float* b, float* result,
                           std::byte* scratch) const {
  const ProductKernels& kernels = path_->int8_product;
  const auto [batch, rows, depth, columns] = extents_;
  const int64_t pitch = words_ * kWordBytes;
  std::byte* left = scratch;
  std::byte* right = left + quantized_block_bytes(rows, words_);
  std::byte* panel = right + quantized_block_bytes(path_->panel_columns, words_);
  auto* starts =
      reinterpret_cast<int32_t*>(panel + quantized_block_bytes(path_->panel_columns, words_));
  const bool has_bytes = kernels.encoding == Encoding::Uint8;
  const int64_t used_bytes = has_bytes ? depth : 2 * depth;
  const Epilogue epilogue{reinterpret_cast<const std::byte*>(starts),
                          scales_.data(),
                          zeros_.data(),
                          {},
                          a_.scale,
                          a_.zero_point};
  bool has_nan =
      kernels.quantize({a, depth, left, pitch, rows, depth, inverse_scale(a_), a_.zero_point});
  for (int64_t first = 0; first < columns; first += path_->panel_columns) {
    const int64_t count = std::min(columns - first, path_->panel_columns);
    const int64_t width = round_up(count, path_->lanes);
    has_nan |= kernels.quantize(
        {b + first * depth, depth, right, pitch, count, depth, inverse_scale(b_), b_.zero_point});
    for (int64_t column = 0; column < width; ++column) {
      auto* line = reinterpret_cast<int8_t*>(right + column * pitch);
      const int64_t used = column < count ? used_bytes : 0;
      std::fill(line + used, line + pitch, 0);
      int32_t sum = 0;
      // Bytes keep their zero points, so these become signed, and their sum cancels that of `a`.
      for (int64_t k = 0; has_bytes && k < used; ++k) sum += line[k] ^= INT8_MIN;
      starts[column] = -sum;
    }
    transpose_words(right, words_, width, words_, panel, width);
    const WordRun run{0, words_};
    kernels.multiply({.input = left,
                      .row_offsets = row_offsets_.data(),
                      .rows = rows,
                      .runs = &run,
                      .run_count = 1,
                      .panel = panel,
                      .columns = count,
                      .output = result + first,
                      .output_stride = columns,
                      .resumes = false,
                      .finishes = true,
                      .epilogue = &epilogue,
                      .channel = 0});
  }
  if (has_nan) std::fill_n(result, rows * columns, std::numeric_limits<float>::quiet_NaN());
}

void IntegerGemm::run(const float* a, const float* b, float* result, std::byte* scratch) const {
  const Extents& own = extents_;
  parallel_for(own.batch, workers_, [&](int64_t matrix, int worker) {
    multiply(a + matrix * own.rows * own.depth, b + matrix * own.columns * own.depth,
             result + matrix * own.rows * own.columns, scratch + worker * worker_bytes());
  });
}

}  // namespace assay
