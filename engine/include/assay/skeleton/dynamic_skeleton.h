#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "assay/cache/concurrent_cache.h"
#include "assay/cache/unbounded_policy.h"
#include "assay/skeleton/skeleton.h"
#include "assay/skeleton/skeleton_slot.h"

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

/// Compiles a computation for the given input layouts. It may be called from many threads.
using SkeletonBuilder = std::function<Skeleton(std::span<const Layout> inputs)>;

/// The builder that runs a model: all its skeletons share their weights.
inline SkeletonBuilder model_builder(SkeletonCompiler compiler, CompileOptions options = {}) {
  return [compiler = std::move(compiler), options = std::move(options)](
             std::span<const Layout> inputs) { return compiler.compile(inputs, options); };
}

/// Runs a computation on inputs of any layout, building a Skeleton for each new set of layouts
/// and keeping those that `Policy` does not evict. Safe from many threads.
template <EvictionHooks Policy = LruPolicy>
class DynamicSkeleton {
 public:
  /// `capacity` counts skeletons; 0 means no limit. Make it at least the number of input shapes in
  /// steady use, since each miss compiles again: statistics() shows how often that happens. Where
  /// skeletons differ much in size, give a CacheLimit in bytes.
  DynamicSkeleton(size_t capacity, SkeletonBuilder builder)
      : DynamicSkeleton(CacheLimit{.entries = capacity}, std::move(builder)) {}
  DynamicSkeleton(CacheLimit limit, SkeletonBuilder builder)
      : builder_(std::move(builder)), cache_(limit) {}
  DynamicSkeleton(CacheLimit limit, Policy policy, SkeletonBuilder builder)
      : builder_(std::move(builder)), cache_(limit, std::move(policy)) {}

  /// Throws what the builder throws, and then keeps nothing.
  std::vector<Tensor> run(std::span<const Tensor> inputs) {
    return skeleton_for(inputs)->run(inputs);
  }
  std::vector<Tensor> run(std::initializer_list<Tensor> inputs) { return run(std::span(inputs)); }

  /// The skeleton stays alive while it is held, even once evicted. A hit allocates nothing.
  std::shared_ptr<const Skeleton> skeleton_for(std::span<const Tensor> inputs) {
    return find_or_build(inputs);
  }
  std::shared_ptr<const Skeleton> skeleton_for(std::span<const Layout> inputs) {
    return find_or_build(inputs);
  }

  bool contains_key(std::span<const Layout> inputs) const { return cache_.contains_key(inputs); }
  /// Returns whether it was there.
  bool remove(std::span<const Layout> inputs) { return cache_.remove(inputs); }
  void clear() { cache_.clear(); }
  CacheStatistics statistics() const { return cache_.statistics(); }

  SkeletonCache<Policy>& cache() { return cache_; }

 private:
  template <class Inputs>
  std::shared_ptr<const Skeleton> find_or_build(const Inputs& inputs) {
    return cache_.get_or_build(inputs, [&](const LayoutKey& key) { return builder_(key.layouts); });
  }

  SkeletonBuilder builder_;
  SkeletonCache<Policy> cache_;
};

/// Keeps every skeleton. Use it where the shapes are few and known: if callers choose them freely,
/// its memory grows without end.
using UnboundedDynamicSkeleton = DynamicSkeleton<UnboundedPolicy>;

}  // namespace assay
