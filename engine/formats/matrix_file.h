#pragma once

#include <filesystem>
#include <optional>
#include <string>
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

}  // namespace assay
