#include "engine/ops/axes.h"

#include <algorithm>
#include <numeric>

namespace assay {

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) refuse("axis {} is outside a tensor of {} axes", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> resolve_axes(const Ints& axes, int rank) {
  std::vector<int> resolved;
  for (const int64_t given : axes) {
    const int axis = resolve_axis(given, rank);
    if (std::ranges::count(resolved, axis) > 0) refuse("axis {} is named twice", axis);
    resolved.push_back(axis);
  }
  return resolved;
}

std::vector<int> all_axes(int rank, int first) {
  std::vector<int> axes(std::max(rank - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

int64_t extent_product(const Shape& shape, int first, int end) {
  return std::accumulate(shape.begin() + first, shape.begin() + end, int64_t{1},
                         std::multiplies<>());
}

AxisSplit split_around(const Layout& packed, int axis) {
  AxisSplit split{1, packed.extent(axis), 1};
  int64_t* side = &split.outer;
  for (const int other : packed.axis_order()) {
    if (other == axis) {
      side = &split.inner;
    } else {
      *side *= packed.extent(other);
    }
  }
  return split;
}

Layout with_extent(const Layout& packed, int axis, int64_t extent) {
  Shape shape = packed.shape();
  shape[axis] = extent;
  return Layout::in_order(packed.dtype(), std::move(shape), packed.axis_order());
}

int64_t checked_size(int64_t size, int64_t least, std::string_view what) {
  if (size < least || size > INT32_MAX || size < INT32_MIN) refuse("{} cannot be {}", what, size);
  return size;
}

}  // namespace assay
