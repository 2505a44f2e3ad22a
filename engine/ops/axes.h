#pragma once

#include <vector>

#include "assay/graph/attributes.h"
#include "assay/kernels/reduction.h"

namespace assay {

/// Marks a Softmax or its like from before opset 13, which takes everything from its axis onwards
/// as one vector.
inline constexpr const char* kThroughLastAxis = "through_last_axis";
/// One that only fusion gives a Softmax: it writes 0 where it would write NaN.
inline constexpr const char* kZeroesNan = "zeroes_nan";

/// A nearest_mode for opsets before 11, which round down when enlarging and up when shrinking.
inline constexpr const char* kRoundByScale = "floor_or_ceil_by_scale";

/// An axis from 0, given one that may count from the end. Throws InputError if it is outside.
int resolve_axis(int64_t axis, int rank);

/// The same for a list, which must name no axis twice.
std::vector<int> resolve_axes(const Ints& axes, int rank);

/// `first`, `first` + 1, ... `rank` − 1.
std::vector<int> all_axes(int rank, int first = 0);

/// The product of the extents of the axes from `first` up to `end`.
int64_t extent_product(const Shape& shape, int first, int end);

/// A layout with no gaps, split around `axis` in memory order.
AxisSplit split_around(const Layout& packed, int axis);

/// Where line number `line` along the middle axis starts. Its elements are `split.inner` apart.
inline int64_t line_start(const AxisSplit& split, int64_t line) {
  return line / split.inner * split.length * split.inner + line % split.inner;
}

/// The layout with no gaps that is like `packed`, but with `extent` elements along `axis`.
Layout with_extent(const Layout& packed, int axis, int64_t extent);

/// Throws InputError unless a size from a file is between `least` and a bound that keeps sums
/// and products of two such sizes inside 64 bits.
int64_t checked_size(int64_t size, int64_t least, std::string_view what);

}  // namespace assay
