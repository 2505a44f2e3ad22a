#pragma once

// What error compensation and refitting have in common: both go by how a block of a layer's inputs
// vary together.

#include <span>
#include <vector>

#include "assay/tensor/tensor.h"

namespace assay {

/// A filter's weights are fitted in blocks of at most so many. The work grows with it, and so does
/// the number of patches that a covariance needs.
inline constexpr int64_t kMostBlockWeights = 640;

struct WeightBlock {
  int64_t first = 0;
  int64_t size = 0;
};

/// As few as will do, all of about one size.
std::vector<WeightBlock> blocks_of(int64_t depth);

/// Of a contiguous matrix.
std::vector<float> column_means(const Tensor& patches);

/// Takes each column's mean off a contiguous matrix, in place.
void centre_columns(Tensor& patches, std::span<const float> means);

/// Factors `covariance` + `damping` × I, with its rows and columns in `order`, as Uᵀ D U. The
/// result has the unit triangle U above its diagonal, and D on it.
std::vector<double> factor_covariance(const Tensor& covariance, std::span<const int64_t> order,
                                      double damping);

/// Solves Uᵀ D U x = b for each column b of `right`, which has a row for each of the factors'.
Tensor solve_factored(std::span<const double> factors, const Tensor& right);

}  // namespace assay
