#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "assay/tensor/layout.h"

namespace assay {

/// A Layout over shared storage. Copies and views share the elements; clone() does not.
class Tensor {
 public:
  /// An empty float32 vector.
  Tensor() : Tensor(DType::Float32, {0}) {}
  /// Row-major, with uninitialised elements.
  Tensor(DType dtype, Shape shape) : Tensor(Layout(dtype, std::move(shape))) {}
  /// Uninitialised storage for any layout, starting on a cache line.
  explicit Tensor(Layout layout);
  /// Elements that lie elsewhere, such as in a NumPy array, so that they need no copy. `first` is
  /// the one whose indices are all zero, aligned as its type asks, and keeps them all alive.
  Tensor(Layout layout, std::shared_ptr<std::byte> first)
      : layout_(std::move(layout)), data_(std::move(first)) {}

  static Tensor zeros(DType dtype, Shape shape);
  /// Stands for weights that were left in their file, and takes no memory. Its elements read as
  /// zeros, and its views and copies are unread too. `layout` has no gaps.
  static Tensor unread(Layout layout);
  bool is_unread() const;

  template <class T>
  static Tensor from_scalar(T value, Shape shape = {}) {
    Tensor tensor(dtype_of<T>(), std::move(shape));
    std::ranges::fill(tensor.values<T>(), value);
    return tensor;
  }

  /// A vector; reshape() gives it another shape.
  template <class T>
  static Tensor from_values(const std::vector<T>& values) {
    Tensor tensor(dtype_of<T>(), {static_cast<int64_t>(values.size())});
    std::copy(values.begin(), values.end(), tensor.data<T>());
    return tensor;
  }

  const Layout& layout() const { return layout_; }
  DType dtype() const { return layout_.dtype(); }
  const Shape& shape() const { return layout_.shape(); }
  int rank() const { return layout_.rank(); }
  int64_t size() const { return layout_.size(); }

  /// The element whose indices are all zero.
  std::byte* raw() { return data_.get(); }
  const std::byte* raw() const { return data_.get(); }

  /// The same, typed. Throws Error if `T` is not the element type.
  template <class T>
  const T* data() const {
    require(dtype_of<T>(), false);
    return reinterpret_cast<const T*>(raw());
  }
  template <class T>
  T* data() {
    require(dtype_of<T>(), false);
    return reinterpret_cast<T*>(raw());
  }

  /// All the elements. Throws Error unless the tensor is contiguous and `T` is the element type.
  template <class T>
  std::span<const T> values() const {
    require(dtype_of<T>(), true);
    return {reinterpret_cast<const T*>(raw()), static_cast<size_t>(size())};
  }
  template <class T>
  std::span<T> values() {
    require(dtype_of<T>(), true);
    return {reinterpret_cast<T*>(raw()), static_cast<size_t>(size())};
  }

  /// The same, untyped. Throws Error unless the tensor is contiguous.
  std::string_view bytes() const {
    require(dtype(), true);
    return {reinterpret_cast<const char*>(raw()), static_cast<size_t>(layout_.bytes())};
  }

  /// The elements in row-major order, converted to `T`.
  template <class T>
  std::vector<T> to_vector() const {
    const Tensor converted = cast(dtype_of<T>()).contiguous();
    const T* first = converted.data<T>();
    return {first, first + size()};
  }

  // Views: none of these copies an element.
  Tensor slice(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  /// `tensor[index]` along the first axis.
  Tensor row(int64_t index) const;
  Tensor transpose(const std::vector<int>& permutation) const;
  Tensor broadcast_to(const Shape& shape) const;
  /// Any layout that stays inside the storage, starting `offset` elements further on. Unchecked.
  Tensor view(Layout layout, int64_t offset = 0) const;

  // These copy only where they must.
  Tensor reshape(const Shape& shape) const;
  Tensor contiguous() const;
  /// Floats convert to integers by truncation, saturating at the type's limits; NaN becomes 0.
  Tensor cast(DType dtype) const;

  /// A contiguous copy.
  Tensor clone() const;
  /// Overwrites the elements with those of `source`, broadcast and converted.
  void assign(const Tensor& source);

 private:
  void require(DType dtype, bool contiguous) const;

  Layout layout_;
  std::shared_ptr<std::byte> data_;
};

}  // namespace assay
