#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "assay/tensor/sparse_matrix.h"

namespace assay {

/// One matrix or tensor of a file.
struct MatrixFile {
  std::string name{};  ///< Its key in an archive, or else the file's name without the extension.
  std::variant<Tensor, SparseMatrix> data{};
  std::vector<double> labels{};      ///< One for each row of a LIBSVM file, as written there.
  std::string file_hash{};           ///< The content_hash() of the whole file.
  std::vector<std::string> notes{};  ///< What the reader left out, such as a header.
};

/// The matrices of a file, at least one, read as its extension says: .mtx, .libsvm (or .svm),
/// .csv (or .tsv), .npy or .npz. Throws an InputError that names the file and the line at fault.
std::vector<MatrixFile> read_matrix_file(const std::filesystem::path& path);

}  // namespace assay
