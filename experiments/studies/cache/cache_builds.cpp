#include "experiments/studies/cache/cache_builds.h"

#include <fmt/ranges.h>

#include <bit>
#include <map>

#include "assay/skeleton/samples.h"
#include "engine/tuning/core_share.h"
#include "experiments/document/format.h"

namespace assay {
namespace {

// Timing a shape is not worth the risk of pushing other programs out of memory.
constexpr size_t kMostRunBytes = size_t{1} << 30;

class ShapeMeter {
 public:
  ShapeMeter(const PreparedTrace& trace, const DimensionBinding& binding,
             const SkeletonBuilder& builder)
      : trace_(trace), binding_(binding), builder_(builder) {
    costs.of_key.resize(trace.summary.shapes);
  }

  Skeleton build(size_t key) const {
    const size_t request = trace_.keys.first_request[key];
    try {
      return builder_(layouts_of_key(key));
    } catch (const InputError& error) {
      refuse("{}: the model cannot take request {} ({} = {}): {}", trace_.summary.name, request + 1,
             fmt::join(trace_.trace.columns, ", "), fmt::join(trace_.trace.row(request), ", "),
             error.what());
    }
  }

  // In the order in which they first come, so that stopping early covers the start of the trace.
  void time_builds(double seconds, const Monitor& monitor) {
    const Stopwatch stopwatch;
    double total_ms = 0;
    for (; built_ < costs.of_key.size(); ++built_) {
      const double time_used = seconds > 0 ? stopwatch.elapsed_ms() / 1000 / seconds : 0;
      if (time_used >= 1 && built_ > 0) break;
      monitor.report("Building each shape",
                     std::max(time_used, percent_of(built_, trace_.summary.shapes) / 100));
      ShapeCost& cost = costs.of_key[built_];
      for (double* time_ms : {&cost.build_ms, &cost.told_build_ms}) {
        // In CPU time, so that drawing and other work on the machine do not count.
        const CoreShareWatch watch;
        cost.bytes = build(built_).bytes();
        *time_ms = watch.cpu_ms();
      }
      total_ms += cost.told_build_ms;
    }
    for (ShapeCost& unknown : std::span(costs.of_key).subspan(built_)) {
      unknown.told_build_ms = total_ms / static_cast<double>(built_);
    }
    costs.requests = built_ < costs.of_key.size()
                         ? static_cast<int64_t>(trace_.keys.first_request[built_])
                         : trace_.summary.requests;
  }

  // Shapes are run at ever finer steps through their order of size, and those that there is no time
  // for are interpolated. Returns how many were run.
  int64_t time_runs(double seconds, const Monitor& monitor) {
    std::vector<std::pair<double, size_t>> by_size;
    by_size.reserve(built_);
    for (size_t key = 0; key < built_; ++key) by_size.emplace_back(elements_of(key), key);
    std::ranges::sort(by_size);
    const Stopwatch stopwatch;
    std::vector<bool> is_run(built_);
    constexpr size_t kFirstSteps = 8;
    for (size_t step = std::bit_ceil(built_ / kFirstSteps + 1); step > 0; step /= 2) {
      for (size_t rank = 0; rank < built_; rank += step) {
        const auto [elements, key] = by_size[rank];
        const double left_ms = 1000 * seconds - stopwatch.elapsed_ms();
        if (is_run[key] || costs.of_key[key].bytes > kMostRunBytes) continue;
        if (!run_ms_.empty() && 2 * interpolated_ms(elements) > left_ms) break;
        monitor.report("Running each shape", 1 - std::max(left_ms, 0.0) / 1000 / seconds);
        run_ms_[elements] = costs.of_key[key].run_ms = time_run(key);
        is_run[key] = true;
      }
    }
    costs.has_run_times = !run_ms_.empty();
    for (const auto& [elements, key] : by_size) {
      if (costs.has_run_times && !is_run[key]) costs.of_key[key].run_ms = interpolated_ms(elements);
    }
    return std::ranges::count(is_run, true);
  }

  int64_t built() const { return static_cast<int64_t>(built_); }

  ShapeCosts costs;

 private:
  std::vector<Layout> layouts_of_key(size_t key) const {
    return binding_.layouts(trace_.trace.row(trace_.keys.first_request[key]));
  }

  double elements_of(size_t key) const {
    double elements = 0;
    for (const Layout& layout : layouts_of_key(key)) elements += static_cast<double>(layout.size());
    return elements;
  }

  double time_run(size_t key) const {
    const Skeleton skeleton = build(key);
    const std::vector<Tensor> inputs =
        synthetic_samples(skeleton.input_layouts(), 1, 1).items[0].inputs();
    std::vector<Tensor> outputs = skeleton.run(inputs);
    const Stopwatch stopwatch;
    skeleton.run_into(inputs, outputs);
    return stopwatch.elapsed_ms();
  }

  // Past the largest that was run, time is taken to grow as the inputs do.
  double interpolated_ms(double elements) const {
    const auto above = run_ms_.lower_bound(elements);
    if (above == run_ms_.begin()) return above->second;
    const auto [low, low_ms] = *std::prev(above);
    if (above == run_ms_.end()) return low_ms * elements / low;
    return std::lerp(low_ms, above->second, (elements - low) / (above->first - low));
  }

  const PreparedTrace& trace_;
  const DimensionBinding& binding_;
  const SkeletonBuilder& builder_;
  size_t built_ = 0;
  std::map<double, double> run_ms_;  // By the inputs' elements.
};

}  // namespace

ShapeCosts measure_shapes(const PreparedTrace& trace, const DimensionBinding& binding,
                          const SkeletonBuilder& builder, const CacheOptions& options,
                          CacheResult& result, const Monitor& monitor) {
  constexpr double kBuildingShare = 0.75;  // Of the progress bar.
  ShapeMeter meter(trace, binding, builder);
  CacheModel& model = result.model.emplace(CacheModel{binding.describe()});
  const CoreShareWatch watch;
  // While this one lives, no other pays for packing the weights.
  const Skeleton first = meter.build(0);
  model.first_build_ms = watch.cpu_ms();
  model.shared_weight_bytes = static_cast<int64_t>(first.packed_weight_bytes());

  // Hits under a byte limit depend on every shape's size.
  const bool needs_all = result.is_in_bytes || result.max_bytes > 0;
  meter.time_builds(needs_all ? 0 : options.build_seconds, monitor.part(0, kBuildingShare));
  const ShapeCosts& costs = meter.costs;
  for (const size_t key : std::span(trace.keys.of_request).first(costs.requests)) {
    model.uncached_build_ms += costs.of_key[key].build_ms;
  }
  if (costs.requests < trace.summary.requests) {
    result.notes.push_back(fmt::format(
        "Building stopped after {} s (--build-seconds), so times and memory cover the first {} of "
        "{} requests. Hits cover them all.",
        options.build_seconds, costs.requests, trace.summary.requests));
  }
  if (options.run_seconds == 0) return costs;
  try {
    with_threads(result.provenance.threads, [&] {
      model.shapes_run = meter.time_runs(options.run_seconds, monitor.part(kBuildingShare, 1));
    });
  } catch (const InputError& error) {
    result.notes.push_back(fmt::format(
        "There are no latencies, as the model does not run on made-up inputs: {}.", error.what()));
  }
  if (model.shapes_run > 0 && model.shapes_run < meter.built()) {
    result.notes.push_back(fmt::format(
        "Latencies are estimates: {} of the {} were run (--run-seconds), and the others' times are "
        "interpolated by size.",
        format_number(static_cast<double>(model.shapes_run)), plural(meter.built(), "shape")));
  }
  return costs;
}

}  // namespace assay
