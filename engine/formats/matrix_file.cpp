#include "assay/formats/matrix_file.h"

#include "assay/formats/npz.h"
#include "engine/formats/file.h"
#include "engine/formats/npy.h"
#include "engine/formats/table_words.h"

namespace assay {
namespace {

// Enough for a licence in comments above the first sample.
constexpr uint64_t kLibsvmOpeningBytes = 1 << 14;

std::vector<MatrixFile> decode_archive(std::string_view bytes) {
  std::vector<MatrixFile> matrices;
  if (std::optional<SparseMatrix> sparse = decode_sparse_npz(bytes)) {
    matrices.push_back({.data = std::move(*sparse)});
  } else {
    for (const auto& [name, tensor] : decode_npz(bytes)) matrices.push_back({name, tensor});
  }
  if (matrices.empty()) refuse("the archive holds no arrays");
  return matrices;
}

MatrixFile decode_matrix(std::string_view bytes, const std::string& extension) {
  if (extension == ".mtx") return parse_matrix_market(bytes);
  if (extension == ".libsvm" || extension == ".svm") return parse_libsvm(bytes);
  if (extension == ".csv" || extension == ".tsv") return parse_csv_matrix(bytes);
  if (extension == ".npy") return {.data = decode_npy(bytes)};
  if (is_one_of(extension, {".gz", ".bz2", ".xz", ".zip", ".zst"})) {
    refuse("it is compressed: unpack it first");
  }
  if (bytes.find('\0') != std::string_view::npos) {
    refuse(
        "this is not a matrix file, which is UTF-8 text (Matrix Market, LIBSVM or a table), .npy "
        "or .npz");
  }
  if (starts_as_matrix_market(bytes)) return parse_matrix_market(bytes);
  return starts_as_libsvm(bytes) ? parse_libsvm(bytes) : parse_csv_matrix(bytes);
}

std::vector<MatrixFile> decode_matrices(std::string_view bytes, const std::string& extension) {
  if (extension == ".npz") return decode_archive(bytes);
  std::vector<MatrixFile> matrices;
  matrices.push_back(decode_matrix(bytes, extension));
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

bool is_libsvm_file(const std::filesystem::path& path) {
  try {
    const ByteStream file = stream_file(path);
    std::string opening(std::min(file.size, kLibsvmOpeningBytes), '\0');
    file.read(std::as_writable_bytes(std::span(opening)));
    return starts_as_libsvm(opening);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace assay
