#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "assay/tensor/sparse_matrix.h"

namespace assay {

/// What became of one column of a table.
struct TableColumn {
  std::string name{};               ///< Empty if no header gives one.
  std::optional<int64_t> place{};   ///< Its column in the matrix, unless it was left out.
  std::vector<std::string> text{};  ///< Each row's field, if it was left out.
  bool is_annotation = false;       ///< An index, a date or a remark, going by its name.
  std::string note{};               ///< The one of MatrixFile::notes that says why it was left out.
};

/// One matrix or tensor of a file.
struct MatrixFile {
  std::string name{};  ///< Its key in an archive, or else the file's name without the extension.
  std::variant<Tensor, SparseMatrix> data{};
  std::vector<double> labels{};        ///< One for each row of a LIBSVM file, as written there.
  std::string file_hash{};             ///< The content_hash() of the whole file.
  std::vector<std::string> notes{};    ///< What the reader left out, such as a header.
  std::vector<TableColumn> columns{};  ///< All those of a table, in the file's order.
};

/// The matrices of a file, at least one, read as its extension says: .mtx, .libsvm (or .svm),
/// .csv (or .tsv), .npy or .npz. With any other name, such as "a9a" or "iris.data", it is read as
/// Matrix Market or LIBSVM if it starts as one, and else as a table. Throws an InputError that
/// names the file and the line at fault.
std::vector<MatrixFile> read_matrix_file(const std::filesystem::path& path);

/// Whether the file starts as LIBSVM's do, whatever its name. False if it cannot be read.
bool is_libsvm_file(const std::filesystem::path& path);

/// Reads Matrix Market text: a coordinate file as a SparseMatrix, an array as a float64 Tensor.
/// Fields are real, integer, unsigned-integer or pattern. Symmetric and skew-symmetric matrices are
/// filled in, and repeated entries are added up. Throws an InputError that names the line.
MatrixFile parse_matrix_market(std::string_view text);

/// Whether the text has the format's banner. Throws an InputError if it is not text.
bool starts_as_matrix_market(std::string_view text);

/// Reads a table of numbers as a float64 Tensor. Titles, a header, columns that are an index, a
/// date or a remark, and a last row of totals are left out, each with a note. So are columns of
/// text, which MatrixFile::columns keeps. Numbers are spelt as CsvNumberStyle allows, or as "true"
/// and "false". Throws an InputError that names the line of a missing value, a ragged row, a number
/// with a unit, or text among numbers.
MatrixFile parse_csv_matrix(std::string_view text);

/// Reads lines of "label index:value ..." as a SparseMatrix with labels. Indices start at 1,
/// unless the text uses index 0, and the largest sets the number of columns. Comments ("#") and
/// "qid:" are skipped. Throws an InputError that names the line.
MatrixFile parse_libsvm(std::string_view text);

/// Whether the first line with more than a label goes on with "index:value". Throws an InputError
/// if it is not text.
bool starts_as_libsvm(std::string_view text);

/// The matrix in an archive made by SciPy's save_npz, in any of its formats: csr, csc, coo, bsr or
/// dia. A vector becomes one column, and repeated entries are added up. Empty for any other .npz
/// archive. Throws an InputError that names the array at fault.
std::optional<SparseMatrix> decode_sparse_npz(std::string_view bytes);

}  // namespace assay
