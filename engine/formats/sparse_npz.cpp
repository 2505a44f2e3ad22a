#include <algorithm>

#include "assay/formats/matrix_file.h"
#include "assay/formats/npz.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

// The arrays of one matrix, and each format's way from them to its entries.
class SparseArrays {
 public:
  explicit SparseArrays(std::string_view bytes)
      : arrays_(decode_npz(bytes, [](const std::string& name) { return name != "format"; })),
        values_(array("data").to_vector<double>()) {
    const std::vector<int64_t> shape = integers("shape");
    if (shape.empty() || shape.size() > 2) {
      refuse("the sparse array has {} axes, and a matrix has 2", shape.size());
    }
    if (std::ranges::min(shape) < 0) refuse("\"shape\" is negative");
    is_vector_ = shape.size() == 1;
    rows_ = is_vector_ ? 1 : shape.front();
    columns_ = shape.back();
    // An archive is compressed, so its arrays tell its size better than its bytes do.
    require_modest_side(std::max(rows_, columns_), array("data").layout().bytes());
  }

  SparseMatrix matrix(std::string_view format) const {
    std::vector<Triplet> entries;
    if (format == "csr") {
      entries = of_block_rows(rows_, columns_, 1, 1);
    } else if (format == "csc") {
      entries = transposed(of_block_rows(columns_, rows_, 1, 1));
    } else if (format == "bsr") {
      const Shape& blocks = data_shape(3);
      entries = of_block_rows(rows_, columns_, blocks[1], blocks[2]);
    } else if (format == "coo") {
      entries = of_coordinates();
    } else if (format == "dia") {
      entries = of_diagonals();
    } else {
      refuse("the sparse format {} is not csr, csc, coo, bsr or dia", quote_excerpt(format));
    }
    return is_vector_ ? SparseMatrix::from_triplets(columns_, 1, transposed(std::move(entries)))
                      : SparseMatrix::from_triplets(rows_, columns_, entries);
  }

 private:
  static std::vector<Triplet> transposed(std::vector<Triplet> entries) {
    for (Triplet& entry : entries) std::swap(entry.row, entry.column);
    return entries;
  }

  const Tensor& array(const std::string& name) const {
    const auto found = arrays_.find(name);
    if (found == arrays_.end()) refuse("the sparse matrix has no \"{}\"", name);
    return found->second;
  }

  std::vector<int64_t> integers(const std::string& name,
                                std::optional<int64_t> count = std::nullopt) const {
    const Tensor& tensor = array(name);
    if (numpy_type_code(tensor.dtype()).starts_with('f')) refuse("\"{}\" must hold integers", name);
    if (tensor.size() != count.value_or(tensor.size())) {
      refuse("\"{}\" has {} values, and the matrix needs {}", name, tensor.size(), *count);
    }
    return tensor.to_vector<int64_t>();
  }

  const Shape& data_shape(size_t axes) const {
    const Shape& shape = array("data").shape();
    if (shape.size() != axes) refuse("\"data\" has {} axes, and needs {}", shape.size(), axes);
    return shape;
  }

  // Compressed rows of blocks, each `height` by `width`. A plain matrix has blocks of one element.
  std::vector<Triplet> of_block_rows(int64_t rows, int64_t columns, int64_t height,
                                     int64_t width) const {
    if (height < 1 || width < 1 || rows % height != 0 || columns % width != 0) {
      refuse("blocks of {}x{} do not tile a {}x{} matrix", height, width, rows, columns);
    }
    const std::vector<int64_t> starts = integers("indptr", rows / height + 1);
    const std::vector<int64_t> indices = integers("indices", std::ssize(values_) / height / width);
    if (starts.front() != 0 || !std::ranges::is_sorted(starts) ||
        starts.back() > std::ssize(indices)) {
      refuse("\"indptr\" must rise from 0 to at most {}", indices.size());
    }
    std::vector<Triplet> entries;
    entries.reserve(values_.size());
    for (int64_t row = 0; row < rows / height; ++row) {
      for (int64_t block = starts[row]; block < starts[row + 1]; ++block) {
        if (indices[block] < 0 || indices[block] >= columns / width) {
          refuse("\"indices\" has {}, which is outside the matrix", indices[block]);
        }
        for (int64_t at = 0; at < height * width; ++at) {
          entries.push_back({row * height + at / width, indices[block] * width + at % width,
                             values_[block * height * width + at]});
        }
      }
    }
    return entries;
  }

  std::vector<Triplet> of_coordinates() const {
    const int64_t count = std::ssize(values_);
    std::vector<int64_t> rows(count);
    std::vector<int64_t> columns;
    if (arrays_.contains("coords")) {
      const std::vector<int64_t> both = integers("coords", is_vector_ ? count : 2 * count);
      if (!is_vector_) rows.assign(both.begin(), both.begin() + count);
      columns.assign(both.end() - count, both.end());
    } else {
      rows = integers("row", count);
      columns = integers("col", count);
    }
    std::vector<Triplet> entries(count);
    for (int64_t i = 0; i < count; ++i) entries[i] = {rows[i], columns[i], values_[i]};
    return entries;
  }

  // A diagonal's elements are stored under their columns, so each has padding at one end.
  std::vector<Triplet> of_diagonals() const {
    const int64_t length = data_shape(2)[1];
    const std::vector<int64_t> offsets = integers("offsets", data_shape(2)[0]);
    std::vector<Triplet> entries;
    for (int64_t diagonal = 0; diagonal < std::ssize(offsets); ++diagonal) {
      const int64_t offset = std::clamp(offsets[diagonal], -rows_, columns_);
      for (int64_t column = std::max<int64_t>(offset, 0);
           column < std::min({length, columns_, rows_ + offset}); ++column) {
        entries.push_back({column - offset, column, values_[diagonal * length + column]});
      }
    }
    return entries;
  }

  NamedTensors arrays_;
  std::vector<double> values_;
  bool is_vector_ = false;  // Which SciPy stores as one row.
  int64_t rows_ = 0;
  int64_t columns_ = 0;
};

}  // namespace

std::optional<SparseMatrix> decode_sparse_npz(std::string_view bytes) {
  const std::optional<std::string> format = find_npz_text(bytes, "format");
  if (!format) return std::nullopt;
  return SparseArrays(bytes).matrix(*format);
}

}  // namespace assay
