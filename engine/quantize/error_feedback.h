#pragma once

#include <functional>

#include "assay/core/cpu.h"
#include "assay/tensor/tensor.h"

namespace assay {

/// Error compensation, as in GPTQ. A block of each filter's weights is rounded one by one, the
/// busiest input's first, and each makes up for the error so far in the products with the inputs
/// that were seen (Babai's nearest plane).
class ErrorFeedback {
 public:
  /// Gets an input's place in the block and the weights that the filters would best have for it,
  /// and replaces those by the ones that they get.
  using Rounder = std::function<void(int64_t input, std::span<float> weights)>;

  /// `inputs` has a row for each patch. Each input's own variance is raised by the share
  /// `shrinkage`, so that what few patches show of its likeness to others is trusted less.
  ErrorFeedback(const Tensor& inputs, double shrinkage, Isa isa);

  int64_t size() const { return std::ssize(order_); }

  /// `weights` has a row for each input and a column for each filter, and contiguous rows.
  void round(const Tensor& weights, const Rounder& rounder) const;

 private:
  std::vector<int64_t> order_;
  Tensor shares_;  // Of a later weight's error, that an earlier one in that order takes on.
  Isa isa_;
};

/// So many filters at a time keep their errors in the second-level cache.
inline constexpr int64_t kRoundedFilters = 192;

}  // namespace assay
