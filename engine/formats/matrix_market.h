#pragma once

#include <string_view>

#include "assay/formats/matrix_file.h"

namespace assay {

/// Reads Matrix Market text: a coordinate file as a SparseMatrix, an array as a float64 Tensor.
/// Fields are real, integer, unsigned-integer or pattern. Symmetric and skew-symmetric matrices are
/// filled in, and repeated entries are added up. Throws an InputError that names the line.
MatrixFile parse_matrix_market(std::string_view text);

/// Whether the text has the format's banner. Throws an InputError if it is not text.
bool starts_as_matrix_market(std::string_view text);

}  // namespace assay
