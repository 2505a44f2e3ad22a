#pragma once

#include <functional>
#include <span>
#include <vector>

#include "assay/skeleton/dynamic_skeleton.h"
#include "experiments/studies/cache/cache_dimensions.h"
#include "experiments/studies/cache/cache_replay.h"

namespace assay {

/// Builds a model's skeletons for a trace's requests. Where the model refuses a shape, functions
/// throw an InputError that names the request.
class TraceBuilder {
 public:
  /// Builds the first request's skeleton and holds it, so that no run pays for packing weights.
  /// `trace` must outlive this.
  TraceBuilder(const PreparedTrace& trace, DimensionBinding binding, SkeletonBuilder builder);

  const CacheModel& model() const { return model_; }

  /// Builds each distinct shape once.
  std::vector<size_t> measure_bytes_of_keys(const Monitor& monitor) const;

  /// Replays the trace through a DynamicSkeleton for each of `runs`, and fills in their
  /// `skeletons`. They take each request in turn on one thread, so that none slows another and
  /// noise falls on all alike. Stops early after `seconds`, unless that is 0.
  void build_runs(std::span<CacheRun* const> runs, int64_t max_bytes, double seconds,
                  const Monitor& monitor, const std::function<void()>& on_checkpoint) const;

 private:
  void with_layouts(size_t request, const std::function<void(std::span<const Layout>)>& use) const;

  const PreparedTrace& trace_;
  DimensionBinding binding_;
  SkeletonBuilder builder_;
  std::optional<Skeleton> first_;
  CacheModel model_;
};

}  // namespace assay
