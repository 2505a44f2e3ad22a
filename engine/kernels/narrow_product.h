#pragma once

#include <memory>
#include <vector>

#include "assay/kernels/activation.h"
#include "assay/kernels/target.h"
#include "engine/kernels/drivers/workers.h"
#include "engine/kernels/narrow_panels.h"

namespace assay {

/// activation(input × weightsᵀ + bias), for float32 rows and weights that stay narrow in memory.
/// One or two rows widen them in registers, and so wait only on those few bytes. More rows share
/// blocks that are widened into the first-level cache.
class NarrowProduct {
 public:
  /// Whether a product of these sizes can round its input in groups itself. It then multiplies in
  /// integers, which is quick enough to keep up with the memory.
  static bool can_round_input(int64_t rows, const GroupedWeights& weights);

  /// `bias` may be empty.
  NarrowProduct(int64_t rows, const NarrowWeights& weights, std::vector<float> bias,
                const Activation& activation, const Target& target, WeightStore* store = nullptr,
                bool rounds_input = false);

  size_t scratch_bytes() const;
  size_t weight_bytes() const;

  /// Both matrices are contiguous. Allocates nothing.
  void run(const float* input, float* output, std::byte* scratch) const;

 private:
  int64_t worker_bytes() const;
  void multiply_singly(const float* input, Share panels, float* output, float* scratch) const;
  void multiply_together(const float* input, int64_t rows, int64_t panel, float* output,
                         float* scratch) const;

  const VectorPath* path_;
  std::shared_ptr<const NarrowPanels> panels_;
  int64_t rows_;
  bool rounds_input_;
  std::vector<float> bias_;
  Activation activation_;
  std::vector<int64_t> row_offsets_;
  int workers_ = 1;
};

}  // namespace assay
