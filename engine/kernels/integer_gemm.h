#pragma once

#include <vector>

#include "assay/kernels/quantization.h"
#include "assay/kernels/target.h"

namespace assay {

/// Batched 8-bit products of float32 matrices that both change from run to run, as attention's do.
/// Both are quantised on the way in, and the sums are exact. A NaN makes its whole product NaN.
class IntegerGemm {
 public:
  struct Extents {
    int64_t batch;
    int64_t rows;
    int64_t depth;
    int64_t columns;
  };

  /// Longer sums could overflow 32 bits.
  static constexpr int64_t kMostDepth = INT32_MAX / (kQuantizedMax * 128);

  /// The zero point of `b` must be the middle value. Throws InputError if it is not, or if a sum
  /// could overflow.
  IntegerGemm(const Extents& extents, const Quantization& a, const Quantization& b,
              const Target& target);

  size_t scratch_bytes() const { return workers_ * worker_bytes(); }

  /// `a` is [batch, rows, depth] and `b` [batch, columns, depth], both contiguous. Allocates
  /// nothing.
  void run(const float* a, const float* b, float* result, std::byte* scratch) const;

 private:
  int64_t worker_bytes() const;
  void multiply(const float* a, const float* b, float* result, std::byte* scratch) const;

  const VectorPath* path_;
  Extents extents_;
  Quantization a_;
  Quantization b_;
  int64_t words_;  // Of one row, padded.
  int workers_;
  std::vector<int64_t> row_offsets_;
  std::vector<float> scales_;
  std::vector<float> zeros_;
};

}  // namespace assay
