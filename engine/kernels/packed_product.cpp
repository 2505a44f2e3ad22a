#include "engine/kernels/packed_product.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "assay/core/aligned_buffer.h"
#include "engine/kernels/drivers/packed_weights.h"
#include "engine/kernels/drivers/quantized_values.h"
#include "engine/kernels/strided_matrix.h"
#include "engine/tensor/strided_copy.h"

namespace assay {
namespace {

constexpr int32_t kMiddleByte = 128;

// With room for the vector that a kernel may move past the end.
int64_t bytes_for_words(int64_t words) {
  return round_up((words + kMaxLanes) * kWordBytes, kAlignment);
}

// Puts each `Count` lines of `width` values side by side, so that a word has one column's.
template <class Value, int Count = kWordBytes / sizeof(Value)>
void interleave_lines(const std::byte* lines, int64_t words, int64_t width, std::byte* panel) {
  const auto* __restrict from = reinterpret_cast<const Value*>(lines);
  auto* __restrict to = reinterpret_cast<Value*>(panel);
  for (int64_t word = 0; word < words; ++word, from += Count * width, to += Count * width) {
    for (int64_t column = 0; column < width; ++column) {
      for (int line = 0; line < Count; ++line)
        to[column * Count + line] = from[line * width + column];
    }
  }
}

}  // namespace

void apply_scaling(const VectorPath& path, const std::optional<Scaling>& scaling, float* values,
                   int64_t count) {
  if (scaling) path.apply({scaling->op}, {values, false}, {&scaling->operand, true}, values, count);
}

PackedProduct::PackedProduct(const Form& form, int64_t most_rows, const VectorPath& path)
    : path_(&path),
      kernels_(form.quantization ? &path.int8_product : &path.fp32_product),
      quantization_(form.quantization),
      a_scaling_(form.a_scaling),
      b_scaling_(form.b_scaling),
      depth_(form.a.shape().back()),
      columns_(form.b.shape().back()),
      row_stride_(form.a.stride(form.a.rank() - 2)),
      term_stride_(form.a.strides().back()),
      depth_stride_(form.b.stride(form.b.rank() - 2)),
      column_stride_(form.b.strides().back()),
      words_(ceil_div(depth_, values_per_word(kernels_->encoding))),
      zeros_(path.panel_columns + kMaxLanes) {
  const int64_t lines = quantization_ ? std::max(most_rows, path.panel_columns) : most_rows;
  starts_at_ = bytes_for_words(words_ * round_up(columns_, path.lanes));
  floats_at_ = starts_at_ + bytes_for_words(1 + columns_);
  integers_at_ = floats_at_ + bytes_for_words(lines * depth_);
  scratch_bytes_ = integers_at_ + (quantization_ ? bytes_for_words(lines * words_) : 0);
  for (int64_t row = 0; row < most_rows; ++row) row_offsets_.push_back(row * words_ * kWordBytes);
  if (!quantization_) return;
  if (quantization_->b.zero_point != kMiddleByte) {
    refuse("the zero point of its second input is {}, but must be {}", quantization_->b.zero_point,
           kMiddleByte);
  }
  if (depth_ > ProductQuantization::kMostDepth)
    refuse("an int8 sum of {} terms could overflow 32 bits", depth_);
  scales_.assign(zeros_.size(), quantization_->b.scale);
  ones_.assign(bytes_for_words(words_), 1 + kernels_->input_shift);
}

PackedProduct::Lines PackedProduct::readable(const float* source, int64_t count,
                                             int64_t line_stride, int64_t length, int64_t stride,
                                             const std::optional<Scaling>& scaling,
                                             std::byte* scratch) const {
  if (stride == 1 && !scaling && (quantization_ || line_stride == length))
    return {source, line_stride};
  auto* copy = reinterpret_cast<float*>(scratch + floats_at_);
  pack_matrix(source, count, line_stride, length, stride, copy, length);
  apply_scaling(*path_, scaling, copy, count * length);
  return {copy, length};
}

// Returns whether it met a NaN. It quantises in the order of the memory, and then moves the bytes.
bool PackedProduct::quantize_panel(const float* source, int64_t count, std::byte* panel,
                                   std::byte* scratch) const {
  const bool has_bytes = kernels_->encoding == Encoding::Uint8;
  const int64_t value_bytes = has_bytes ? 1 : 2;
  const int zero = has_bytes ? kMiddleByte : 0;
  const int64_t width = round_up(count, path_->lanes);
  const bool by_columns = depth_stride_ == 1;
  const int64_t lines = by_columns ? count : depth_;
  const int64_t length = by_columns ? depth_ : count;
  const int64_t pitch = by_columns ? words_ * kWordBytes : width * value_bytes;
  const Lines floats = readable(source, lines, by_columns ? column_stride_ : depth_stride_, length,
                                by_columns ? 1 : column_stride_, b_scaling_, scratch);
  std::byte* integers = scratch + integers_at_;
  const bool has_nan = kernels_->quantize({floats.first, floats.stride, integers, pitch, lines,
                                           length, inverse_scale(quantization_->b), kMiddleByte});
  for (int64_t line = 0; line < lines && length * value_bytes < pitch; ++line)
    std::memset(integers + line * pitch + length * value_bytes, zero, pitch - length * value_bytes);
  const int64_t bytes = words_ * width * kWordBytes;
  std::memset(integers + lines * pitch, zero, bytes - lines * pitch);
  // Bytes keep their zero point, and a panel's are signed.
  for (int64_t i = 0; has_bytes && i < bytes; ++i) integers[i] ^= std::byte{kMiddleByte};
  if (by_columns) {
    transpose_words(integers, words_, width, words_, panel, width);
  } else {
    (has_bytes ? interleave_lines<uint8_t> : interleave_lines<uint16_t>)(integers, words_, width,
                                                                         panel);
  }
  return has_nan;
}

void PackedProduct::pack(const float* b, std::byte* scratch) const {
  bool has_nan = false;
  for (int64_t first = 0; first < columns_; first += path_->panel_columns) {
    const int64_t count = std::min(columns_ - first, path_->panel_columns);
    std::byte* panel = scratch + first * words_ * kWordBytes;
    if (quantization_) {
      has_nan |= quantize_panel(b + first * column_stride_, count, panel, scratch);
      continue;
    }
    const int64_t width = round_up(count, path_->lanes);
    pack_panel(b + first * column_stride_, depth_, depth_stride_, count, column_stride_,
               reinterpret_cast<float*>(panel), width);
    apply_scaling(*path_, b_scaling_, reinterpret_cast<float*>(panel), depth_ * width);
  }
  // The word before the sums' starts says whether there was a NaN.
  auto* starts = reinterpret_cast<int32_t*>(scratch + starts_at_);
  std::fill(starts, starts + 1 + columns_ + kMaxLanes, 0);
  *starts++ = has_nan ? 1 : 0;
  if (kernels_->encoding != Encoding::Uint8) return;
  // A row of ones sums each column, which cancels the zero point of `a`.
  multiply_panels(reinterpret_cast<const std::byte*>(ones_.data()), 1, false,
                  reinterpret_cast<float*>(starts), columns_, scratch);
  for (int64_t column = 0; column < columns_; ++column) starts[column] = -starts[column];
}

void PackedProduct::multiply_panels(const std::byte* rows, int64_t count, bool finishes,
                                    float* output, int64_t output_stride,
                                    const std::byte* scratch) const {
  const Quantization a = quantization_ ? quantization_->a : Quantization{};
  const WordRun run{0, words_};
  for (int64_t first = 0; first < columns_; first += path_->panel_columns) {
    const Epilogue epilogue{scratch + starts_at_ + (1 + first) * kWordBytes,
                            scales_.data(),
                            zeros_.data(),
                            {},
                            a.scale,
                            a.zero_point};
    kernels_->multiply({.input = rows,
                        .row_offsets = row_offsets_.data(),
                        .rows = count,
                        .runs = &run,
                        .run_count = 1,
                        .panel = scratch + first * words_ * kWordBytes,
                        .columns = std::min(columns_ - first, path_->panel_columns),
                        .output = output + first,
                        .output_stride = output_stride,
                        .resumes = false,
                        .finishes = finishes,
                        .epilogue = &epilogue,
                        .channel = 0});
  }
}

void PackedProduct::multiply(const float* a, int64_t rows, float* output, int64_t output_stride,
                             std::byte* scratch) const {
  const Lines floats = readable(a, rows, row_stride_, depth_, term_stride_, a_scaling_, scratch);
  if (!quantization_) {
    return multiply_panels(reinterpret_cast<const std::byte*>(floats.first), rows, false, output,
                           output_stride, scratch);
  }
  std::byte* integers = scratch + integers_at_;
  const bool met_nan =
      kernels_->quantize({floats.first, floats.stride, integers, words_ * kWordBytes, rows, depth_,
                          inverse_scale(quantization_->a), quantization_->a.zero_point});
  multiply_panels(integers, rows, true, output, output_stride, scratch);
  const bool is_spoiled = *reinterpret_cast<const int32_t*>(scratch + starts_at_) != 0;
  for (int64_t row = 0; row < rows && (met_nan || is_spoiled); ++row) {
    const float* line = floats.first + row * floats.stride;
    if (is_spoiled || std::any_of(line, line + depth_, [](float x) { return std::isnan(x); }))
      std::fill_n(output + row * output_stride, columns_, std::numeric_limits<float>::quiet_NaN());
  }
}

}  // namespace assay
