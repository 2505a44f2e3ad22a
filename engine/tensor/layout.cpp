#include "assay/tensor/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace assay {
namespace {

void check_shape(DType dtype, const Shape& shape) {
  if (shape.size() > kMaxRank) {
    refuse("a tensor has {} axes, and the limit is {}", shape.size(), kMaxRank);
  }
  int64_t bytes = element_bytes(dtype);
  for (const int64_t extent : shape) {
    if (extent < 0) refuse("the shape {} has a negative size", format_shape(shape));
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes) ||
        bytes > kMaxTensorBytes) {
      refuse("a {} tensor of {} is past the limit of {} GiB", kDTypeNames.name(dtype),
             format_shape(shape), kMaxTensorBytes >> 30);
    }
  }
}

void check_permutation(std::span<const int> axes, int rank) {
  std::vector<int> all(rank);
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(axes, all)) {
    refuse("[{}] is not an order of {} axes", fmt::join(axes, ", "), rank);
  }
}

}  // namespace

std::string format_shape(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

std::string format_layout(const Layout& layout) {
  return fmt::format("{} {}", kDTypeNames.name(layout.dtype()), format_shape(layout.shape()));
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& extent = result[result.size() - shorter.size() + i];
    if (extent == 1) extent = shorter[i];
    if (shorter[i] != extent && shorter[i] != 1) {
      refuse("the shapes {} and {} do not broadcast", format_shape(a), format_shape(b));
    }
  }
  return result;
}

Layout::Layout(DType dtype, Shape shape)
    : dtype_(dtype), shape_(std::move(shape)), strides_(shape_.size()) {
  check_shape(dtype_, shape_);
  int64_t step = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    strides_[axis] = step;
    step *= std::max<int64_t>(shape_[axis], 1);
  }
}

Layout::Layout(DType dtype, Shape shape, Shape strides)
    : dtype_(dtype), shape_(std::move(shape)), strides_(std::move(strides)) {
  check_shape(dtype_, shape_);
  if (strides_.size() != shape_.size()) {
    refuse("the shape {} cannot have {} strides", format_shape(shape_), strides_.size());
  }
}

Layout Layout::in_order(DType dtype, Shape shape, std::span<const int> order) {
  Layout layout(dtype, std::move(shape));
  check_permutation(order, layout.rank());
  int64_t step = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    layout.strides_[*axis] = step;
    step *= std::max<int64_t>(layout.shape_[*axis], 1);
  }
  return layout;
}

Layout Layout::channels_last(DType dtype, Shape shape) {
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return in_order(dtype, std::move(shape), order);
}

int64_t Layout::size() const {
  return std::accumulate(shape_.begin(), shape_.end(), int64_t{1}, std::multiplies<>());
}

int64_t Layout::distinct_size() const {
  int64_t count = 1;
  for (int axis = 0; axis < rank(); ++axis) count *= strides_[axis] == 0 ? 1 : shape_[axis];
  return count;
}

bool Layout::is_contiguous() const {
  int64_t step = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1 && strides_[axis] != step) return size() == 0;
    step *= shape_[axis];
  }
  return true;
}

std::vector<int> Layout::axis_order() const {
  // Axes that do not move through memory have no place of their own, and go outermost.
  const auto reach = [&](int axis) {
    return shape_[axis] == 1 || strides_[axis] == 0 ? INT64_MAX : std::abs(strides_[axis]);
  };
  std::vector<int> order(shape_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), reach);
  return order;
}

Layout Layout::transposed(std::span<const int> permutation) const {
  check_permutation(permutation, rank());
  Layout result = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    result.shape_[axis] = shape_[permutation[axis]];
    result.strides_[axis] = strides_[permutation[axis]];
  }
  return result;
}

Layout Layout::broadcast_to(const Shape& shape) const {
  if (broadcast_shapes(shape_, shape) != shape) {
    refuse("{} does not broadcast to {}", format_shape(shape_), format_shape(shape));
  }
  Shape strides(shape.size(), 0);
  const size_t added = shape.size() - shape_.size();
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape_[axis] != 1) strides[added + axis] = strides_[axis];
  }
  return {dtype_, shape, std::move(strides)};
}

Layout Layout::sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  if (axis < 0 || axis >= rank()) refuse("{} has no axis {}", format_shape(shape_), axis);
  const auto inside = [&](int64_t index) { return index >= 0 && index < shape_[axis]; };
  int64_t span = 0;
  if (count < 0 ||
      (count > 0 && (__builtin_mul_overflow(count - 1, step, &span) || !inside(start) ||
                     span >= shape_[axis] || !inside(start + span)))) {
    refuse("{} elements from index {} in steps of {} lie outside axis {} of {}", count, start, step,
           axis, format_shape(shape_));
  }
  Layout result = *this;
  result.shape_[axis] = count;
  if (count > 1) result.strides_[axis] *= step;
  return result;
}

Layout Layout::without_axis(int axis) const {
  Layout result = sliced(axis, 0, 1);
  result.shape_.erase(result.shape_.begin() + axis);
  result.strides_.erase(result.strides_.begin() + axis);
  return result;
}

std::optional<Layout> Layout::reshaped(const Shape& shape) const {
  Layout result(dtype_, shape);
  if (result.size() != size()) {
    refuse("{} cannot be reshaped to {}", format_shape(shape_), format_shape(shape));
  }
  if (is_contiguous()) return result;
  // From the inside out, each new axis takes its elements from a run of evenly spaced old ones.
  int old_axis = rank() - 1;
  int64_t run = 1;
  int64_t step = 1;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    for (; run % shape[axis] != 0; --old_axis) {
      if (shape_[old_axis] == 1) continue;
      if (run == 1) step = strides_[old_axis];
      if (strides_[old_axis] != step * run) return std::nullopt;
      run *= shape_[old_axis];
    }
    result.strides_[axis] = step;
    step *= shape[axis];
    run /= shape[axis];
  }
  return result;
}

bool Layout::operator==(const Layout& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape_[axis] != 1 && strides_[axis] != other.strides_[axis]) return false;
  }
  return true;
}

size_t Layout::hash() const {
  // 2^64 over the golden ratio: an odd multiplier that spreads nearby sizes apart.
  constexpr size_t kMultiplier = 0x9E3779B97F4A7C15;
  auto hash = static_cast<size_t>(dtype_);
  for (int axis = 0; axis < rank(); ++axis) {
    hash = (hash + static_cast<size_t>(shape_[axis])) * kMultiplier;
    if (shape_[axis] != 1) hash = (hash + static_cast<size_t>(strides_[axis])) * kMultiplier;
  }
  return hash ^ (hash >> 32);
}

}  // namespace assay
