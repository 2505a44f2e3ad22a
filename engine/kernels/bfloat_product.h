#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/kernels/narrow_product.h"

namespace assay {

/// activation(input × weightsᵀ + bias + residual), where the input, the weights, the bias and the
/// sum of those are each rounded to bfloat16. Terms are added in float32.
///
/// A path with instructions for bfloat16 multiplies the pairs as they lie. Any other widens them,
/// which gives the same terms in another order.
class BFloatProduct {
 public:
  /// `weights` are finite float32, with a row for each output. `bias` may be empty.
  BFloatProduct(int64_t rows, const Tensor& weights, std::vector<float> bias,
                const Activation& activation, const Target& target, WeightStore* store = nullptr);

  size_t scratch_bytes() const;
  size_t weight_bytes() const;

  /// The matrices are contiguous float32, and `residual` may be null. Allocates nothing.
  void run(const float* input, float* output, std::byte* scratch,
           const float* residual = nullptr) const;

 private:
  int64_t row_bytes() const;
  void run_widened(const float* input, float* output, std::byte* scratch,
                   const float* residual) const;
  void multiply(const std::byte* pairs, Share band, int64_t panel, float* output,
                const float* residual) const;

  const VectorPath* path_;
  int64_t rows_;
  int64_t columns_;
  int64_t depth_;
  std::vector<float> bias_;
  Activation activation_;
  /// Only for a path that must widen, and the members after it only for one that need not.
  std::optional<NarrowProduct> widened_;
  std::shared_ptr<const NarrowPanels> panels_;
  std::vector<int64_t> row_offsets_;
  int64_t bands_ = 1;
  int narrowing_workers_ = 1;
  int workers_ = 1;
};

}  // namespace assay
