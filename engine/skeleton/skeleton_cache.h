#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "assay/cache/concurrent_cache.h"
#include "assay/skeleton/skeleton.h"

namespace assay {

/// The layouts of a skeleton's inputs. Caches look it up by a span of Layouts or of Tensors, so
/// that a hit copies nothing.
struct LayoutKey {
  std::vector<Layout> layouts;

  explicit LayoutKey(std::span<const Layout> given) : layouts(given.begin(), given.end()) {}
  explicit LayoutKey(std::span<const Tensor> given) : layouts(layouts_of(given)) {}

  struct Hash {
    template <class Range>
    size_t operator()(const Range& inputs) const {
      size_t hash = 0;
      for (const auto& input : items_of(inputs)) hash = hash * 31 + layout_of(input)->hash();
      return hash;
    }
  };

  struct Equal {
    template <class Range>
    bool operator()(const LayoutKey& key, const Range& inputs) const {
      return std::ranges::equal(
          key.layouts, items_of(inputs),
          [](const Layout& layout, const auto& input) { return layout == *layout_of(input); });
    }
  };

 private:
  static const Layout* layout_of(const Layout& layout) { return &layout; }
  static const Layout* layout_of(const Tensor& tensor) { return &tensor.layout(); }
  static std::span<const Layout> items_of(const LayoutKey& key) { return key.layouts; }
  static std::span<const Layout> items_of(std::span<const Layout> layouts) { return layouts; }
  static std::span<const Tensor> items_of(std::span<const Tensor> tensors) { return tensors; }
};

/// Skeletons by their input layouts. See ConcurrentCache for what it promises.
template <EvictionHooks Policy = LruPolicy>
using SkeletonCache =
    ConcurrentCache<LayoutKey, Skeleton, Policy, LayoutKey::Hash, LayoutKey::Equal>;

}  // namespace assay
