#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "assay/tensor/layout.h"

namespace assay {

/// The loops that walk several layouts of one shape in step. They follow the memory order of the
/// first layout, and axes that are adjacent in every layout are merged into one loop.
class LoopNest {
 public:
  explicit LoopNest(std::span<const Layout> layouts) : layouts_(layouts.size()) {
    const std::vector<int> order = layouts[0].axis_order();
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      const int64_t steps = layouts[0].extent(*axis);
      if (steps == 1) continue;
      bool continues_last = !extents_.empty();
      for (size_t i = 0; continues_last && i < layouts_; ++i) {
        continues_last = layouts[i].stride(*axis) == stride(depth() - 1, i) * extents_.back();
      }
      if (continues_last) {
        extents_.back() *= steps;
        continue;
      }
      extents_.push_back(steps);
      for (const Layout& layout : layouts) strides_.push_back(layout.stride(*axis));
    }
    extents_.resize(std::max(depth(), 2), 1);
    strides_.resize(extents_.size() * layouts_, 0);
  }

  /// At least 2: loops of one step are added outermost as needed.
  int depth() const { return static_cast<int>(extents_.size()); }
  /// Loop 0 is the innermost.
  int64_t extent(int loop) const { return extents_[loop]; }
  /// In elements.
  int64_t stride(int loop, size_t layout) const { return strides_[loop * layouts_ + layout]; }

  /// How many times the loops from `first_loop` outwards go round in all.
  int64_t trips(int first_loop) const {
    return std::accumulate(extents_.begin() + first_loop, extents_.end(), int64_t{1},
                           std::multiplies<>());
  }

  /// Where trip number `trip` of those loops starts in a layout, in elements.
  int64_t offset(int first_loop, int64_t trip, size_t layout) const {
    int64_t total = 0;
    for (int loop = first_loop; trip > 0; trip /= extents_[loop++]) {
      total += trip % extents_[loop] * stride(loop, layout);
    }
    return total;
  }

  void swap_loops(int a, int b) {
    std::swap(extents_[a], extents_[b]);
    for (size_t i = 0; i < layouts_; ++i) {
      std::swap(strides_[a * layouts_ + i], strides_[b * layouts_ + i]);
    }
  }

 private:
  size_t layouts_;
  std::vector<int64_t> extents_;
  std::vector<int64_t> strides_;
};

}  // namespace assay
