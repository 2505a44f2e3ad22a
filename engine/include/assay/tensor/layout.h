#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assay/tensor/dtype.h"

namespace assay {

using Shape = std::vector<int64_t>;

/// Larger tensors are refused before anything is allocated.
inline constexpr int kMaxRank = 16;
inline constexpr int64_t kMaxTensorBytes = int64_t{1} << 33;

/// Such as "1x3x224x224", or "scalar".
std::string format_shape(const Shape& shape);

/// The shape that NumPy's rules broadcast both to. Throws InputError if there is none.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// An element type, a shape, and where each element lies: the stride of each axis, in elements.
/// Functions throw InputError for a shape or axis that is invalid or past the limits above.
class Layout {
 public:
  /// A float32 scalar.
  Layout() = default;
  /// Row-major, with no gaps.
  Layout(DType dtype, Shape shape);
  /// Strides may be zero (broadcast) or negative (reversed).
  Layout(DType dtype, Shape shape, Shape strides);

  /// No gaps, with the axes nested as in `order`, outermost first.
  static Layout in_order(DType dtype, Shape shape, std::span<const int> order);
  /// No gaps, with axis 1 innermost: an NCHW shape stored as NHWC.
  static Layout channels_last(DType dtype, Shape shape);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t extent(int axis) const { return shape_[axis]; }
  int64_t stride(int axis) const { return strides_[axis]; }
  /// The number of elements.
  int64_t size() const;
  /// The same, but counting a broadcast axis as one element.
  int64_t distinct_size() const;
  /// The bytes that a copy with no gaps takes.
  int64_t bytes() const { return size() * element_bytes(dtype_); }

  bool is_contiguous() const;
  /// The axes from outermost to innermost in memory.
  std::vector<int> axis_order() const;

  /// Axis i of the result is axis `permutation[i]` of this.
  Layout transposed(std::span<const int> permutation) const;
  Layout broadcast_to(const Shape& shape) const;
  /// `count` elements of `axis`, from `start` and `step` apart. The caller moves its pointer by
  /// `start * stride(axis)` elements.
  Layout sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  Layout without_axis(int axis) const;
  /// Empty when the elements would have to move.
  std::optional<Layout> reshaped(const Shape& shape) const;

  /// The stride of an axis with one element affects neither equality nor the hash.
  bool operator==(const Layout& other) const;
  size_t hash() const;

 private:
  DType dtype_ = DType::Float32;
  Shape shape_;
  Shape strides_;
};

/// Such as "float32 1x3x224x224".
std::string format_layout(const Layout& layout);

}  // namespace assay
