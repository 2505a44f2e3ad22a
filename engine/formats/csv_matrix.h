#pragma once

#include <string_view>

#include "assay/formats/matrix_file.h"

namespace assay {

/// Reads a table of numbers as a float64 Tensor. Titles, a header, columns that are an index, a
/// date or a remark, and a last row of totals are left out, each with a note. So are columns of
/// text, which MatrixFile::columns keeps. Numbers are spelt as CsvNumberStyle allows, or as "true"
/// and "false". Throws an InputError that names the line of a missing value, a ragged row, a number
/// with a unit, or text among numbers.
MatrixFile parse_csv_matrix(std::string_view text);

}  // namespace assay
