#include "experiments/studies/cache/cache_builds.h"

#include <fmt/format.h>

#include <deque>

#include "engine/tuning/core_share.h"

namespace assay {
namespace {

void record_costs(const CacheStatistics& statistics, double request_ms, SkeletonCosts& costs) {
  if (statistics.hits == costs.hits) costs.build_ms += request_ms;
  costs.requests = statistics.hits + statistics.misses;
  costs.hits = statistics.hits;
  costs.final_bytes = statistics.bytes;
  costs.peak_bytes = std::max(costs.peak_bytes, statistics.bytes);
}

}  // namespace

TraceBuilder::TraceBuilder(const PreparedTrace& trace, DimensionBinding binding,
                           SkeletonBuilder builder)
    : trace_(trace), binding_(std::move(binding)), builder_(std::move(builder)) {
  const CoreShareWatch watch;
  with_layouts(0, [&](std::span<const Layout> layouts) { first_ = builder_(layouts); });
  model_.first_build_ms = watch.cpu_ms();
  model_.shared_weight_bytes = static_cast<int64_t>(first_->packed_weight_bytes());
  model_.inputs = binding_.describe();
}

std::vector<size_t> TraceBuilder::measure_bytes_of_keys(const Monitor& monitor) const {
  std::vector<size_t> bytes;
  for (const size_t request : trace_.keys.first_request) {
    monitor.report("Measuring each shape's skeleton",
                   percent_of(std::ssize(bytes), trace_.summary.shapes) / 100);
    with_layouts(request, [&](std::span<const Layout> layouts) {
      bytes.push_back(builder_(layouts).bytes());
    });
  }
  return bytes;
}

void TraceBuilder::build_runs(std::span<CacheRun* const> runs, int64_t max_bytes, double seconds,
                              const Monitor& monitor,
                              const std::function<void()>& on_checkpoint) const {
  std::deque<DynamicSkeleton<AnyPolicy>> caches;
  for (CacheRun* run : runs) {
    const CacheSetting setting(find_policy(run->policy), run->capacity, max_bytes);
    caches.emplace_back(setting.limit, setting.make_policy(trace_.keys), builder_);
    run->skeletons.emplace();
  }
  const Stopwatch stopwatch;
  int64_t request = 0;
  for (const int64_t checkpoint : trace_.summary.checkpoints) {
    for (; request < checkpoint; ++request) {
      const double time_used = seconds > 0 ? stopwatch.elapsed_ms() / 1000 / seconds : 0;
      if (time_used >= 1 && request > 0) return;
      monitor.report("Building skeletons",
                     std::max(time_used, percent_of(request, trace_.summary.requests) / 100));
      with_layouts(request, [&](std::span<const Layout> layouts) {
        for (size_t i = 0; i < runs.size(); ++i) {
          monitor.check();
          // In CPU time, so that drawing and other work on the machine do not count.
          const CoreShareWatch watch;
          caches[i].skeleton_for(layouts);
          const double request_ms = watch.cpu_ms();
          record_costs(caches[i].statistics(), request_ms, *runs[i]->skeletons);
        }
      });
    }
    for (CacheRun* run : runs) {
      SkeletonCosts& costs = *run->skeletons;
      costs.build_ms_over_time.push_back(costs.build_ms);
      costs.bytes_over_time.push_back(costs.final_bytes);
    }
    on_checkpoint();
  }
}

void TraceBuilder::with_layouts(size_t request,
                                const std::function<void(std::span<const Layout>)>& use) const {
  const std::span<const int64_t> row = trace_.trace.row(request);
  try {
    use(binding_.layouts(row));
  } catch (const InputError& error) {
    refuse("{}: the model cannot take request {} ({} = {}): {}", trace_.summary.name, request + 1,
           fmt::join(trace_.trace.columns, ", "), fmt::join(row, ", "), error.what());
  }
}

}  // namespace assay
