// What skeletons and their cache cost: a hit, a fused pointwise chain beside Eigen, and a replay.

#include <Eigen/Core>
#include <algorithm>
#include <cstdio>

#include "assay/cache/policies.h"
#include "assay/skeleton/dynamic_skeleton.h"
#include "engine/cache/trace_generators.h"
#include "engine/cache/trace_keys.h"
#include "experiments/benchmarks/heap_meter.h"

namespace assay {
namespace {

constexpr int kRepetitions = 21;

void time_hits() {
  constexpr int kShapes = 32;
  constexpr int kHits = 100'000;
  DynamicSkeleton<> doubled(kShapes, [](std::span<const Layout> inputs) {
    const SkeletonSlot image(inputs[0]);
    return (image * 2).into_skeleton({image});
  });
  std::vector<std::vector<Tensor>> requests;
  for (int side = 1; side <= kShapes; ++side) {
    doubled.run(requests.emplace_back(1, Tensor::zeros(DType::Float32, {1, 3, side, side})));
  }
  std::vector<double> runs_ms(kRepetitions);
  const int64_t before = HeapMeter::allocations;
  for (double& run_ms : runs_ms) {
    const Stopwatch stopwatch;
    for (int hit = 0; hit < kHits; ++hit) doubled.skeleton_for(requests[hit * 7 % kShapes]);
    run_ms = stopwatch.elapsed_ms();
  }
  const int64_t allocations = HeapMeter::allocations - before;
  fmt::print("A hit among {} skeletons: {:.0f} ns, and {} allocations in {} hits\n", kShapes,
             Timing::of(runs_ms).median_ms * 1e6 / kHits, allocations, kHits * kRepetitions);
}

void time_chain(int threads) {
  constexpr int64_t kElements = 16'000'000;
  std::vector inputs{Tensor(DType::Float32, {kElements}), Tensor(DType::Float32, {kElements})};
  Eigen::Map<Eigen::ArrayXf> a(inputs[0].data<float>(), kElements);
  Eigen::Map<Eigen::ArrayXf> b(inputs[1].data<float>(), kElements);
  a.setRandom();
  b.setRandom();
  Eigen::ArrayXf expected(kElements);

  const SkeletonSlot x(inputs[0].layout());
  const SkeletonSlot y(inputs[1].layout());
  const Skeleton chain =
      (((x * 2 + y) * x - 0.5).relu()).into_skeleton({x, y}, {{best_isa(), threads}});
  std::vector<Tensor> outputs = chain.make_outputs();
  std::vector<double> own_ms;
  std::vector<double> eigen_ms;
  for (int repetition = 0; repetition < kRepetitions; ++repetition) {
    const Stopwatch own;
    chain.run_into(inputs, outputs);
    own_ms.push_back(own.elapsed_ms());
    const Stopwatch eigen;
    expected = ((a * 2.0F + b) * a - 0.5F).max(0.0F);
    eigen_ms.push_back(eigen.elapsed_ms());
  }
  const Eigen::Map<Eigen::ArrayXf> actual(outputs[0].data<float>(), kElements);
  const double own = Timing::of(own_ms).median_ms;
  const double eigen = Timing::of(eigen_ms).median_ms;
  fmt::print(
      "Five operations on 16 M floats, {} thread(s): {:.2f} ms, Eigen on one {:.2f} ms, ratio "
      "{:.2f}, largest difference {:.1e}\n",
      threads, own, eigen, own / eigen, (actual - expected).abs().maxCoeff());
}

void time_replays() {
  constexpr size_t kCapacity = 1024;
  const Trace trace =
      find_trace_generator("zipf").generate({.requests = 1'000'000, .shapes = 100'000});
  const std::vector<size_t> keys = TraceKeys::of(trace).of_request;
  for (const NamedPolicy& policy : named_policies()) {
    const Stopwatch stopwatch;
    ConcurrentCache<size_t, int, AnyPolicy> cache({kCapacity}, policy.make(kCapacity, keys));
    for (const size_t key : keys) cache.get_or_build(key, [] { return 0; });
    fmt::print("A million Zipf requests, {:9}: {:4.0f} ms, {} hits\n", policy.name,
               stopwatch.elapsed_ms(), cache.statistics().hits);
  }
}

}  // namespace
}  // namespace assay

int main() try {
  fmt::print("{}, {}\n", assay::cpu_name(), assay::kIsaNames.name(assay::best_isa()));
  assay::time_hits();
  assay::time_chain(1);
  assay::time_chain(assay::available_threads());
  assay::time_replays();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
