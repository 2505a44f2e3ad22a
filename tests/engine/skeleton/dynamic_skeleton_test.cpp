#include "assay/skeleton/dynamic_skeleton.h"

#include <random>
#include <thread>

#include "assay/cache/arc_policy.h"
#include "assay/onnx/import.h"
#include "docs/skeletons.inc"
#include "experiments/benchmarks/heap_meter.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

namespace {

// Kernels run serially, since ThreadSanitizer cannot see into TBB.
CompileOptions serial() { return {{best_isa(), 1}}; }

// Scales each element by the sum of all, through a temporary buffer.
Skeleton build_scaler(std::span<const Layout> inputs) {
  const SkeletonSlot x(inputs[0]);
  return (x.softmax() * x.sum() * x.shape()[0]).into_skeleton({x}, serial());
}

std::vector<Tensor> ones(int64_t count) { return {Tensor::from_scalar(1.0F, {count})}; }

SkeletonBuilder example_builder() {
  return model_builder(SkeletonCompiler(import_onnx(test::example_file("model.onnx"))), serial());
}

}  // namespace

class DynamicSkeletonTest : public QObject {
  Q_OBJECT

 private slots:
  void the_manuals_example_doubles() {
    QCOMPARE(double_threes().to_vector<float>(), (std::vector<float>{6, 6, 6, 6}));
  }

  void each_layout_is_built_once_until_it_is_evicted() {
    DynamicSkeleton<> scaler(2, build_scaler);
    for (const int count : {1, 2, 1, 3, 1, 2}) scaler.run(ones(count));
    QCOMPARE(scaler.statistics().hits, 2);
    QCOMPARE(scaler.statistics().misses, 4);
    QCOMPARE(scaler.statistics().evictions, 2);
    QVERIFY(!scaler.contains_key(layouts_of(ones(3))));
    QVERIFY(scaler.remove(layouts_of(ones(2))));
    QVERIFY(scaler.contains_key(layouts_of(ones(1))));
    scaler.clear();
    QCOMPARE(scaler.statistics().bytes, 0);
  }

  void a_held_skeleton_outlives_its_eviction() {
    DynamicSkeleton<> scaler(1, build_scaler);
    const auto held = scaler.skeleton_for(ones(4));
    scaler.run(ones(5));
    QCOMPARE(held->run(ones(4))[0].values<float>()[0], 4.0F);
  }

  void a_hit_and_a_run_allocate_nothing() {
    DynamicSkeleton<> model(4, example_builder());
    const std::vector inputs{test::random_tensor({1, 1, 28, 28}, 1)};
    std::vector<Tensor> outputs = model.run(inputs);
    const int64_t before = HeapMeter::allocations;
    model.skeleton_for(inputs)->run_into(inputs, outputs);
    QCOMPARE(HeapMeter::allocations - before, 0);
  }

  void skeletons_of_one_model_share_their_packed_weights() {
    // Left open, two shapes might take different algorithms, each with its own form of the weights.
    const Graph graph = import_onnx(test::example_file("model.onnx"));
    CompileOptions options = serial();
    for (const Node& node : graph.nodes)
      options.plan.nodes[node.id].algorithm = ConvolutionAlgorithm::Direct;
    DynamicSkeleton<> model(0, model_builder(SkeletonCompiler(graph), options));
    const auto growth = [&](int64_t batch) {
      const int64_t before = HeapMeter::live_bytes;
      model.skeleton_for(std::vector{Layout(DType::Float32, {batch, 1, 28, 28})});
      return HeapMeter::live_bytes - before;
    };
    const int64_t first = growth(1);
    QVERIFY(first > 1 << 20);
    QVERIFY(growth(2) < first / 10);
  }

  void a_skeleton_that_consumes_its_graph_frees_the_weights() {
    const std::vector inputs{test::random_tensor({1, 1, 28, 28}, 1)};
    const auto graph = [] { return import_onnx(test::example_file("model.onnx")); };
    const int64_t before = HeapMeter::live_bytes;
    const Skeleton keeping(graph(), layouts_of(inputs), serial());
    const int64_t between = HeapMeter::live_bytes;
    const Skeleton consuming = Skeleton::consuming(graph(), layouts_of(inputs), serial());
    QVERIFY(HeapMeter::live_bytes - between < between - before - (1 << 20));
    QCOMPARE(test::relative_error(consuming.run(inputs)[0], keeping.run(inputs)[0]), 0.0);
  }

  void a_byte_limit_keeps_memory_flat_over_ten_thousand_shapes() {
    constexpr int64_t kLimit = 1 << 20;
    DynamicSkeleton<ArcPolicy> scaler(CacheLimit{.bytes = kLimit}, build_scaler);
    const int64_t before = HeapMeter::live_bytes;
    for (int64_t count = 1; count <= 10000; ++count) {
      scaler.run(ones(count));
      QVERIFY(scaler.statistics().bytes <= kLimit);
      QVERIFY(HeapMeter::live_bytes - before < kLimit * 3 / 2);
    }
    QVERIFY(scaler.statistics().bytes > kLimit / 2);
  }

  void threads_may_run_remove_and_fail_at_once() {
    std::atomic<int> builds = 0;
    DynamicSkeleton<> scaler(4, [&](std::span<const Layout> inputs) {
      if (++builds % 5 == 0) refuse("unlucky");
      return build_scaler(inputs);
    });
    DynamicSkeleton<> model(1, example_builder());
    std::atomic<int> wrong = 0;
    std::atomic<int> failed = 0;
    const auto work = [&](unsigned seed) {
      std::mt19937 random(seed);
      for (int i = 0; i < 1500; ++i) {
        const auto count = static_cast<int64_t>(1 + random() % 8);
        if (random() % 10 == 0) scaler.remove(layouts_of(ones(count)));
        if (random() % 200 == 0) scaler.clear();
        if (i % 500 == 0) model.run({Tensor::zeros(DType::Float32, {1 + count % 2, 1, 28, 28})});
        try {
          const float value = scaler.run(ones(count))[0].values<float>()[0];
          if (std::abs(value - static_cast<float>(count)) > 1e-4F) ++wrong;
        } catch (const InputError&) {
          ++failed;
        }
      }
    };
    std::vector<std::thread> threads;
    threads.reserve(4);
    for (unsigned seed = 0; seed < 4; ++seed) threads.emplace_back(work, seed);
    for (std::thread& thread : threads) thread.join();
    QCOMPARE(wrong.load(), 0);
    QCOMPARE(failed.load(), builds / 5);
    QCOMPARE(scaler.statistics().misses, builds.load());
    QCOMPARE(scaler.statistics().hits + scaler.statistics().misses, 4 * 1500);
    QVERIFY(scaler.statistics().entries <= 4);
  }
};

ASSAY_SUITE(DynamicSkeletonTest)
#include "dynamic_skeleton_test.moc"
