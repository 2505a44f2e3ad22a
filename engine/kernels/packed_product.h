#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "assay/kernels/pointwise_program.h"
#include "assay/kernels/quantization.h"
#include "assay/kernels/target.h"
#include "assay/tensor/layout.h"

namespace assay {

struct ProductKernels;

/// A multiplication or a division by one number.
struct Scaling {
  PointwiseOp op;
  float operand;
};

/// Scales in place, unless there is no `scaling`.
void apply_scaling(const VectorPath& path, const std::optional<Scaling>& scaling, float* values,
                   int64_t count);

/// How both sides of a product are rounded to 8 bits. The zero point of `b` is the middle value.
struct ProductQuantization {
  Quantization a;
  Quantization b;

  /// Longer sums could overflow 32 bits.
  static constexpr int64_t kMostDepth = INT32_MAX / (kQuantizedMax * 128);
};

/// a × b, where `b` changes from run to run, as attention's keys and values do. It is packed once,
/// and then multiplies a few rows of `a` at a time. In 8 bits the sums are exact, and a NaN spoils
/// its row if it is in `a`, and all the results if it is in `b`.
class PackedProduct {
 public:
  /// The last two axes of `a` and `b` are their matrices, with any strides. Each is scaled before
  /// it is multiplied. Throws InputError for a quantisation that it cannot have.
  struct Form {
    Layout a;
    Layout b;
    std::optional<ProductQuantization> quantization{};
    std::optional<Scaling> a_scaling{};
    std::optional<Scaling> b_scaling{};
  };

  PackedProduct(const Form& form, int64_t most_rows, const VectorPath& path);

  /// Of one thread. A multiple of kAlignment.
  int64_t scratch_bytes() const { return scratch_bytes_; }

  void pack(const float* b, std::byte* scratch) const;
  /// `scratch` is as pack() left it.
  void multiply(const float* a, int64_t rows, float* output, int64_t output_stride,
                std::byte* scratch) const;

 private:
  struct Lines {
    const float* first;
    int64_t stride;
  };

  /// The lines where they lie if they can be read there, and otherwise a scaled copy.
  Lines readable(const float* source, int64_t count, int64_t line_stride, int64_t length,
                 int64_t stride, const std::optional<Scaling>& scaling, std::byte* scratch) const;
  bool quantize_panel(const float* source, int64_t count, std::byte* panel,
                      std::byte* scratch) const;
  void multiply_panels(const std::byte* rows, int64_t count, bool finishes, float* output,
                       int64_t output_stride, const std::byte* scratch) const;

  const VectorPath* path_;
  const ProductKernels* kernels_;
  std::optional<ProductQuantization> quantization_;
  std::optional<Scaling> a_scaling_;
  std::optional<Scaling> b_scaling_;
  int64_t depth_;
  int64_t columns_;
  int64_t row_stride_;  // Of `a`, as is the next.
  int64_t term_stride_;
  int64_t depth_stride_;  // Of `b`, as is the next.
  int64_t column_stride_;
  int64_t words_;  // Of a row.
  std::vector<int64_t> row_offsets_;
  std::vector<float> zeros_;
  std::vector<float> scales_;
  std::vector<uint8_t> ones_;
  // Where the parts of the scratch start, after the panels.
  int64_t starts_at_;
  int64_t floats_at_;
  int64_t integers_at_;
  int64_t scratch_bytes_;
};

}  // namespace assay
