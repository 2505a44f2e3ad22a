#pragma once

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "assay/formats/matrix_file.h"

namespace assay::test {

/// Aborts unless the reader refuses the bytes with an InputError or gives a consistent matrix.
inline int check_reader(MatrixFile (*read)(std::string_view), const uint8_t* bytes, size_t size) {
  const auto require = [](bool condition) {
    if (!condition) std::abort();
  };
  MatrixFile file;
  try {
    file = read({reinterpret_cast<const char*>(bytes), size});
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    require(message.starts_with("line ") || message.starts_with("the file holds no"));
    return 0;
  }
  if (const auto* dense = std::get_if<Tensor>(&file.data)) {
    require(dense->rank() == 2 && dense->size() <= 2 * static_cast<int64_t>(size));
  } else if (const auto* sparse = std::get_if<SparseMatrix>(&file.data)) {
    require(sparse->row_starts().front() == 0 && sparse->row_starts().back() == sparse->nonzeros());
    require(std::ranges::all_of(sparse->column_indices(), [&](int32_t column) {
      return column >= 0 && column < sparse->columns();
    }));
    require(file.labels.empty() || std::ssize(file.labels) == sparse->rows());
  }
  return 0;
}

}  // namespace assay::test
