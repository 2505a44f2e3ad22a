#include <algorithm>

#include "assay/core/timing.h"
#include "assay/core/version.h"
#include "assay/rewrites/rewrites.h"
#include "assay/runtimes/runtime.h"
#include "engine/skeleton/sample_runner.h"
#include "engine/tuning/cost_model.h"

namespace assay {
namespace {

// A run this long warms its own caches in a negligible share of its time.
constexpr double kSelfWarmingMs = 20;

class EngineSession : public Session {
 public:
  EngineSession(const RuntimeModel& model, const Plan& plan, const SessionOptions& options)
      : compiler_(options.watched.empty()
                      ? model.compiled
                      : model.compiled.for_variant(cut(model.compiled.graph(), options.watched))),
        samples_(compiler_, plan, model.target),
        timed_(0, model_builder(compiler_, {model.target, plan})),
        profiles_(options.profiles) {
    for_each_node(compiler_.graph().nodes, [&](const Node& node) {
      if (node.is_part) return;
      KernelProfile& kernel = kernels_.emplace_back(KernelProfile{node.op, {node.id}});
      kernel.nodes.insert(kernel.nodes.end(), node.fused.begin(), node.fused.end());
      const auto planned = plan.nodes.find(node.id);
      if (is_quantized(node.plan.scheme) || planned != plan.nodes.end()) {
        const NodePlan& own = node.is_quantized_by_file ? node.plan : planned->second;
        kernel.kernel += fmt::format(" in {}", name_of(own.scheme));
      }
    });
  }

  std::vector<Tensor> run(std::span<const Tensor> inputs, const Monitor& /*monitor*/) override {
    return samples_.run(inputs);
  }

  double time(std::span<const Tensor> inputs, const Monitor& monitor) override {
    monitor.check();
    const std::shared_ptr<const Skeleton> skeleton = timed_.skeleton_for(inputs);
    const auto [entry, is_new] = outputs_.try_emplace(skeleton.get());
    std::vector<Tensor>& outputs = entry->second;
    if (is_new) outputs = skeleton->make_outputs();
    if (is_new && profiles_) fused_into_.merge(skeleton->work(inputs).fused_into);
    if (latest_ms_ < kSelfWarmingMs) skeleton->run_into(inputs, outputs);
    const Stopwatch stopwatch;
    if (!profiles_) {
      skeleton->run_into(inputs, outputs);
      return latest_ms_ = stopwatch.elapsed_ms();
    }
    std::map<NodeId, double> node_ms = skeleton->profile(inputs, outputs);
    latest_ms_ = stopwatch.elapsed_ms();
    for (KernelProfile& kernel : kernels_)
      kernel.repetitions_ms.push_back(node_ms[kernel.nodes[0]]);
    return latest_ms_;
  }

  std::vector<KernelProfile> profile(const Monitor& /*monitor*/) override {
    const auto is_idle = [](const KernelProfile& kernel) {
      return std::ranges::max(kernel.repetitions_ms) == 0;
    };
    std::map<NodeId, KernelProfile*> by_node;
    for (KernelProfile& kernel : kernels_) by_node[kernel.nodes[0]] = &kernel;
    for (const auto& [node, host] : fused_into_) {
      if (!by_node.contains(node) || !by_node.contains(host) || !is_idle(*by_node[node])) continue;
      std::ranges::copy(by_node[node]->nodes, std::back_inserter(by_node[host]->nodes));
    }
    std::erase_if(kernels_, is_idle);
    return std::move(kernels_);
  }

  int64_t bytes() const override { return 0; }

 private:
  SkeletonCompiler compiler_;
  SampleRunner samples_;
  UnboundedDynamicSkeleton timed_;
  std::map<const Skeleton*, std::vector<Tensor>> outputs_;
  bool profiles_;
  std::vector<KernelProfile> kernels_;
  std::map<NodeId, NodeId> fused_into_;
  double latest_ms_ = 0;
};

class EngineRuntime : public Runtime {
 public:
  const RuntimeIdentity& identity() const override { return identity_; }

  std::vector<ConvolutionAlgorithm> algorithms(const NodeWork& layer, Scheme scheme,
                                               const Target& target) const override {
    if (!layer.geometry) return {ConvolutionAlgorithm::Direct};
    scheme = kernel_scheme(scheme);
    std::vector<ConvolutionAlgorithm> ranked = rank_algorithms(*layer.geometry, scheme, target);
    if (target.chooser) {
      const ConvolutionAlgorithm chosen =
          target.chooser->choose(*layer.geometry, scheme, ConvolutionAlgorithm::Auto, target)
              .algorithm;
      std::erase(ranked, chosen);
      ranked.insert(ranked.begin(), chosen);
    }
    return ranked;
  }

  std::unique_ptr<Session> prepare(const RuntimeModel& model, const Plan& plan,
                                   const SessionOptions& options,
                                   const Monitor& /*monitor*/) override {
    return std::make_unique<EngineSession>(model, plan, options);
  }

 private:
  RuntimeIdentity identity_{"assay", std::string(version()), "CPU", cpu_name()};
};

}  // namespace

std::shared_ptr<Runtime> make_engine_runtime() { return std::make_shared<EngineRuntime>(); }

}  // namespace assay
