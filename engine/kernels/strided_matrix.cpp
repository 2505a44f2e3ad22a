#include "engine/kernels/strided_matrix.h"

#include <algorithm>
#include <cstring>

#include "engine/tensor/strided_copy.h"

namespace assay {

int64_t matrix_offset(const Layout& matrices, int64_t matrix) {
  int64_t offset = 0;
  for (int axis = matrices.rank() - 3; matrix > 0; matrix /= matrices.extent(axis--)) {
    offset += matrix % matrices.extent(axis) * matrices.stride(axis);
  }
  return offset;
}

void pack_matrix(const float* source, int64_t rows, int64_t row_stride, int64_t columns,
                 int64_t column_stride, float* target, int64_t pitch) {
  if (column_stride == 1) {
    // Rows are short, so they move in pieces of a fixed size, which take no call.
    constexpr int64_t kPiece = 8;
    const int64_t whole = columns / kPiece * kPiece;
    for (int64_t row = 0; row < rows; ++row, target += pitch) {
      const float* line = source + row * row_stride;
      for (int64_t i = 0; i < whole; i += kPiece) {
        std::memcpy(target + i, line + i, kPiece * sizeof(float));
      }
      std::copy(line + whole, line + columns, target + whole);
    }
    return;
  }
  if (row_stride == 1) {
    return transpose_words(reinterpret_cast<const std::byte*>(source), column_stride, columns, rows,
                           reinterpret_cast<std::byte*>(target), pitch);
  }
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t row = 0; row < rows; ++row) {
      target[row * pitch + column] = source[row * row_stride + column * column_stride];
    }
  }
}

void pack_panel(const float* source, int64_t rows, int64_t row_stride, int64_t columns,
                int64_t column_stride, float* panel, int64_t width) {
  // Spare lanes are never stored, but subnormal leftovers in them would be slow.
  if (width != columns) std::fill_n(panel, width * rows, 0.0F);
  pack_matrix(source, rows, row_stride, columns, column_stride, panel, width);
}

}  // namespace assay
