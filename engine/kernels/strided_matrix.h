#pragma once

#include <cstdint>

#include "assay/tensor/layout.h"

namespace assay {

/// Where one of a batch of matrices starts. They are counted in row-major order.
int64_t matrix_offset(const Layout& matrices, int64_t matrix);

/// Copies a strided matrix to rows that are `pitch` floats apart.
void pack_matrix(const float* source, int64_t rows, int64_t row_stride, int64_t columns,
                 int64_t column_stride, float* target, int64_t pitch);

/// The same, into a panel of weights that is `width` floats wide.
void pack_panel(const float* source, int64_t rows, int64_t row_stride, int64_t columns,
                int64_t column_stride, float* panel, int64_t width);

}  // namespace assay
