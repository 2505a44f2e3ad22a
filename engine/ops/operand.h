#pragma once

#include <optional>

#include "assay/tensor/tensor.h"

namespace assay {

/// An index into Program::buffer_bytes.
using BufferId = int;

/// A tensor while its graph is being compiled: a view of a constant, or of a buffer that exists
/// only when the program runs.
struct Operand {
  Layout layout{};
  int64_t offset = 0;  ///< In elements.
  BufferId buffer = -1;
  std::optional<Tensor> storage{};  ///< Set for a constant, in place of `buffer`.

  static Operand of(const Tensor& constant) { return {constant.layout(), 0, -1, constant}; }

  bool is_constant() const { return storage.has_value(); }
  Tensor constant() const { return storage->view(layout, offset); }

  DType dtype() const { return layout.dtype(); }
  const Shape& shape() const { return layout.shape(); }
  int rank() const { return layout.rank(); }
  int64_t extent(int axis) const { return layout.extent(axis); }
  int64_t size() const { return layout.size(); }

  /// The same memory under another layout.
  Operand viewed(Layout other) const { return {std::move(other), offset, buffer, storage}; }
  Operand broadcast_to(const Shape& shape) const { return viewed(layout.broadcast_to(shape)); }
  Operand transposed(const std::vector<int>& order) const {
    return viewed(layout.transposed(order));
  }
  Operand sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const {
    Operand slice = viewed(layout.sliced(axis, start, count, step));
    if (count > 0) slice.offset += start * layout.stride(axis);
    return slice;
  }
  /// With one element left of each axis that it is broadcast along.
  Operand distinct() const {
    Shape kept = shape();
    for (int axis = 0; axis < rank(); ++axis) {
      if (layout.stride(axis) == 0 && kept[axis] > 1) kept[axis] = 1;
    }
    return viewed(Layout(dtype(), std::move(kept), layout.strides()));
  }
};

}  // namespace assay
