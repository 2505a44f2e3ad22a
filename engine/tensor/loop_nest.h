#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "assay/tensor/layout.h"

namespace assay {

/// The loops that walk several layouts of one shape in step. They follow the memory order of the
/// first layout, and axes that are adjacent in every layout are merged into one loop.
class LoopNest {
 public:
  explicit LoopNest(std::span<const Layout> layouts);

  /// At least 2: loops of one step are added outermost as needed.
  int depth() const { return static_cast<int>(extents_.size()); }
  /// Loop 0 is the innermost.
  int64_t extent(int loop) const { return extents_[loop]; }
  /// In elements.
  int64_t stride(int loop, size_t layout) const { return strides_[loop * layouts_ + layout]; }

  /// How many times the loops from `first_loop` outwards go round in all.
  int64_t trips(int first_loop) const;
  /// Where trip number `trip` of those loops starts in a layout, in elements.
  int64_t offset(int first_loop, int64_t trip, size_t layout) const {
    int64_t total = 0;
    for (int loop = first_loop; trip > 0; trip /= extents_[loop++]) {
      total += trip % extents_[loop] * stride(loop, layout);
    }
    return total;
  }

  void swap_loops(int a, int b);

 private:
  size_t layouts_;
  std::vector<int64_t> extents_;
  std::vector<int64_t> strides_;
};

}  // namespace assay
