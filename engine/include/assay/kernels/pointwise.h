#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "assay/kernels/pointwise_program.h"
#include "assay/kernels/target.h"
#include "assay/tensor/layout.h"

namespace assay {

/// Runs a whole PointwiseProgram in one pass over memory.
class Pointwise {
 public:
  static constexpr size_t kMaxInputs = 16;
  static constexpr size_t kMaxInstructions = 16;

  /// The inputs have the output's shape, with any strides, zero and negative included. The output
  /// has no gaps, in any axis order.
  Pointwise(PointwiseProgram program, std::span<const Layout> inputs, const Layout& output,
            const Target& target);

  size_t scratch_bytes() const;

  /// Each input points to floats. Allocates nothing.
  void run(std::span<const std::byte* const> inputs, float* output, std::byte* scratch) const;

 private:
  class Driver;
  std::shared_ptr<const Driver> driver_;
};

}  // namespace assay
