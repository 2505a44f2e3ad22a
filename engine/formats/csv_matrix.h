#pragma once

#include <string_view>

#include "assay/formats/matrix_file.h"

namespace assay {

/// Reads a table of numbers as a float64 Tensor. Titles, a header, an index column, columns of
/// text and a last row of totals are left out, each with a note. Numbers are spelt as
/// CsvNumberStyle allows. Throws an InputError that names the line of a missing value, a ragged row
/// or text among numbers.
MatrixFile parse_csv_matrix(std::string_view text);

}  // namespace assay
