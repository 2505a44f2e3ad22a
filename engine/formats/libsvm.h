#pragma once

#include <string_view>

#include "assay/formats/matrix_file.h"

namespace assay {

/// Reads lines of "label index:value ..." as a SparseMatrix with labels. Indices start at 1,
/// unless the text uses index 0, and the largest sets the number of columns. Comments ("#") and
/// "qid:" are skipped. Throws an InputError that names the line.
MatrixFile parse_libsvm(std::string_view text);

/// Whether the first line with more than a label goes on with "index:value". Throws an InputError
/// if it is not text.
bool starts_as_libsvm(std::string_view text);

}  // namespace assay
