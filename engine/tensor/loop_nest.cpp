#include "engine/tensor/loop_nest.h"

#include <algorithm>
#include <numeric>

namespace assay {

LoopNest::LoopNest(std::span<const Layout> layouts) : layouts_(layouts.size()) {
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

int64_t LoopNest::trips(int first_loop) const {
  return std::accumulate(extents_.begin() + first_loop, extents_.end(), int64_t{1},
                         std::multiplies<>());
}

void LoopNest::swap_loops(int a, int b) {
  std::swap(extents_[a], extents_[b]);
  for (size_t i = 0; i < layouts_; ++i) {
    std::swap(strides_[a * layouts_ + i], strides_[b * layouts_ + i]);
  }
}

}  // namespace assay
