#include "assay/formats/matrix_file.h"

#include "assay/formats/csv_matrix.h"
#include "assay/formats/file.h"
#include "assay/formats/libsvm.h"
#include "assay/formats/matrix_market.h"
#include "assay/formats/npy.h"
#include "assay/formats/npz.h"

namespace assay {
namespace {

std::vector<MatrixFile> decode_matrices(std::string_view bytes, const std::string& extension) {
  std::vector<MatrixFile> matrices;
  if (extension == ".mtx") {
    matrices.push_back(parse_matrix_market(bytes));
  } else if (extension == ".libsvm" || extension == ".svm") {
    matrices.push_back(parse_libsvm(bytes));
  } else if (extension == ".csv" || extension == ".tsv") {
    matrices.push_back(parse_csv_matrix(bytes));
  } else if (extension == ".npy") {
    matrices.push_back({.data = decode_npy(bytes)});
  } else if (extension == ".npz") {
    for (const auto& [name, tensor] : decode_npz(bytes)) matrices.push_back({name, tensor});
    if (matrices.empty()) refuse("the archive holds no arrays");
  } else {
    refuse("a matrix file's name must end in .mtx, .libsvm, .csv, .npy or .npz");
  }
  return matrices;
}

}  // namespace

std::vector<MatrixFile> read_matrix_file(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  std::vector<MatrixFile> matrices =
      located_at(path.string(), [&] { return decode_matrices(bytes, extension_of(path)); });
  const std::string hash = content_hash(bytes);
  for (MatrixFile& matrix : matrices) {
    if (matrix.name.empty()) matrix.name = path.stem().string();
    matrix.file_hash = hash;
  }
  return matrices;
}

}  // namespace assay
