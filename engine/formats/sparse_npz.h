#pragma once

#include <optional>
#include <string_view>

#include "assay/tensor/sparse_matrix.h"

namespace assay {

/// The matrix in an archive made by SciPy's save_npz, in any of its formats: csr, csc, coo, bsr or
/// dia. A vector becomes one column, and repeated entries are added up. Empty for any other .npz
/// archive. Throws an InputError that names the array at fault.
std::optional<SparseMatrix> decode_sparse_npz(std::string_view bytes);

}  // namespace assay
