#include "assay/skeleton/skeleton.h"

#include <fmt/format.h>

#include "assay/cache/concurrent_cache.h"
#include "assay/rewrites/rewrites.h"
#include "engine/core/resource_limits.h"
#include "engine/core/transformed.h"
#include "engine/ops/program_builder.h"
#include "engine/ops/registry.h"
#include "engine/ops/weighted_layer.h"
#include "engine/skeleton/stage.h"

namespace assay {
namespace {

void require_count(const char* role, size_t given, size_t expected) {
  if (given == expected) return;
  refuse("the skeleton has {} {}{}, and was given {}", expected, role, expected == 1 ? "" : "s",
         given);
}

void require_layouts(const char* role, std::span<const Tensor> given,
                     std::span<const Layout> expected) {
  require_count(role, given.size(), expected.size());
  for (size_t index = 0; index < given.size(); ++index) {
    const Layout& layout = given[index].layout();
    if (layout == expected[index]) continue;
    refuse("{} {} is {} with strides [{}], but the skeleton was compiled for {} with strides [{}]",
           role, index, format_layout(layout), fmt::join(layout.strides(), ", "),
           format_layout(expected[index]), fmt::join(expected[index].strides(), ", "));
  }
}

bool shares_weights(const Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  bool shares = false;
  for_each_node(graph.nodes, [&](const Node& node) {
    const Tensor* weights = graph.constant(node.input(1));
    shares |= node.is_loop();
    shares |= weights != nullptr && weights->rank() > 1 && uses[node.input(1)] > 1;
  });
  return shares;
}

bool any_planned(const Graph& graph, const Plan& plan,
                 bool (*holds)(const Node&, const NodePlan&)) {
  bool found = false;
  for_each_node(graph.nodes, [&](const Node& node) {
    const auto entry = plan.nodes.find(node.id);
    found |= entry != plan.nodes.end() && holds(node, entry->second);
  });
  return found;
}

// A product of two activations has operands too, and needs no node taken apart for them.
bool lies_in_region(const Node& node, const NodePlan& plan) {
  return plan.joins_region() && node.op != "MatMul";
}

// Of two layers whose results are added, the one that the plan names may not have taken in the Add.
bool rounds_missing_residual(const Node& node, const NodePlan& plan) {
  return plan.residual && node.input(kResidualInput) == kNoValue;
}

size_t constant_bytes(const Graph& graph) {
  ConstantTally counted;
  size_t bytes = 0;
  for (const Value& value : graph.values) {
    if (value.constant) bytes += counted.add(*value.constant);
  }
  return bytes;
}

}  // namespace

struct Skeleton::Parts {
  // Unless they are `shared` with a compiler, the weights count as its own.
  Parts(std::shared_ptr<const Stage> stage, std::shared_ptr<const Graph> compiled,
        std::span<const Layout> inputs, bool shared)
      : first(std::move(stage)),
        graph(std::move(compiled)),
        input_layouts(inputs.begin(), inputs.end()),
        bytes(first->bytes()) {
    if (!shared) bytes += first->executable().packed_weight_bytes() + constant_bytes(*graph);
  }

  // Runs the stages before the last, which it returns. `inputs` becomes that one's, which `held`
  // keeps alive.
  std::shared_ptr<const Stage> run_to_last(std::span<const Tensor>& inputs,
                                           std::vector<Tensor>& held,
                                           std::map<NodeId, double>* node_ms,
                                           const std::function<void(const Stage&)>& visit) const {
    std::shared_ptr<const Stage> stage = first;
    while (!stage->is_last()) {
      if (visit) visit(*stage);
      held = stage->run(inputs, node_ms);
      inputs = held;
      stage =
          later->get_or_build(stage->next_key(held), [&] { return stage->next(*source, held); });
    }
    return stage;
  }

  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs,
           std::map<NodeId, double>* node_ms) const {
    require_layouts("input", inputs, input_layouts);
    if (first->is_last()) {
      require_layouts("output", outputs, first->executable().output_layouts());
      first->executable().run(inputs, outputs, node_ms);
      return;
    }
    require_count("output", outputs.size(), graph->outputs.size());
    std::vector<Tensor> held;
    const std::shared_ptr<const Stage> last = run_to_last(inputs, held, node_ms, {});
    const std::vector<Layout>& layouts = last->executable().output_layouts();
    for (size_t index = 0; index < layouts.size(); ++index) {
      if (outputs[index].layout() != layouts[index]) outputs[index] = Tensor(layouts[index]);
    }
    last->executable().run(inputs, outputs, node_ms);
  }

  std::shared_ptr<const Stage> first;
  // Both null when the first stage is the only one.
  std::unique_ptr<const StageSource> source;
  std::unique_ptr<ConcurrentCache<std::string, Stage>> later;

  std::shared_ptr<const Graph> graph;
  Plan plan;
  std::vector<Layout> input_layouts;
  size_t bytes;
};

std::vector<Layout> layouts_of(std::span<const Tensor> tensors) {
  return transformed(tensors, &Tensor::layout);
}

SkeletonCompiler::SkeletonCompiler(Graph graph) : weights_(std::make_shared<WeightStore>()) {
  require_runnable(graph);
  residuals_apart_ = std::make_shared<const Graph>(simplified_but_for_residuals(std::move(graph)));
  graph_ = std::make_shared<const Graph>(with_residuals_fused(*residuals_apart_));
}

Skeleton SkeletonCompiler::compile(std::span<const Layout> inputs,
                                   const CompileOptions& options) const {
  return build(inputs, options, true);
}

SkeletonCompiler SkeletonCompiler::for_variant(Graph variant) const {
  SkeletonCompiler compiler = *this;
  compiler.graph_ = compiler.residuals_apart_ = std::make_shared<const Graph>(std::move(variant));
  return compiler;
}

SkeletonCompiler SkeletonCompiler::with_residuals_apart() const {
  SkeletonCompiler compiler = *this;
  compiler.graph_ = residuals_apart_;
  return compiler;
}

SkeletonCompiler SkeletonCompiler::with_shared_workspaces() const {
  SkeletonCompiler compiler = *this;
  compiler.workspaces_ = std::make_shared<WorkspacePool>();
  return compiler;
}

const std::shared_ptr<const Graph>& SkeletonCompiler::graph_for(const Plan& plan) const {
  return any_planned(*residuals_apart_, plan, lies_in_region) ||
                 any_planned(*graph_, plan, rounds_missing_residual)
             ? residuals_apart_
             : graph_;
}

Graph SkeletonCompiler::planned_graph(const Plan& plan) const {
  Graph planned = *graph_for(plan);
  apply_plan(planned, plan);
  return planned;
}

Skeleton SkeletonCompiler::build(std::span<const Layout> inputs, const CompileOptions& options,
                                 bool shared) const {
  auto source = std::make_unique<const StageSource>(
      planned_graph(options.plan), weights_, options.target, options.links_layers, workspaces_);
  const auto parts = std::make_shared<Skeleton::Parts>(Stage::first(*source, inputs),
                                                       graph_for(options.plan), inputs, shared);
  parts->plan = options.plan;
  if (!parts->first->is_last()) {
    parts->source = std::move(source);
    CacheLimit limit = options.stage_limit;
    limit.bytes = memory_cap(limit.bytes);
    parts->later = std::make_unique<ConcurrentCache<std::string, Stage>>(limit);
  }
  return Skeleton(parts);
}

Skeleton::Skeleton(Graph graph, std::span<const Layout> inputs, const CompileOptions& options)
    : Skeleton(SkeletonCompiler(std::move(graph)).build(inputs, options, false)) {}

Skeleton Skeleton::consuming(Graph graph, std::span<const Layout> inputs,
                             const CompileOptions& options) {
  if (any_planned(graph, options.plan, lies_in_region)) return {std::move(graph), inputs, options};
  Graph planned = *SkeletonCompiler(std::move(graph)).graph_for(options.plan);
  // Sharing packed weights, between nodes or between stages, needs their sources.
  if (shares_weights(planned)) return {std::move(planned), inputs, options};

  std::vector<Node> unplanned = planned.nodes;
  apply_plan(planned, options.plan);
  StageSource source(std::move(planned), nullptr, options.target, options.links_layers);
  const std::shared_ptr<const Stage> first = Stage::first(source, inputs, [&] {
    for (Value& value : source.graph.values) value.constant.reset();
  });
  if (!first->is_last()) {
    source.graph.nodes = std::move(unplanned);
    return {std::move(source.graph), inputs, options};
  }
  return Skeleton(std::make_shared<const Parts>(
      first, std::make_shared<const Graph>(std::move(source.graph)), inputs, false));
}

const std::vector<Layout>& Skeleton::input_layouts() const { return parts_->input_layouts; }

bool Skeleton::is_staged() const { return !parts_->first->is_last(); }

const std::vector<Layout>& Skeleton::output_layouts() const {
  if (is_staged()) refuse("the layouts of the skeleton's outputs depend on its inputs' values");
  return parts_->first->executable().output_layouts();
}

std::vector<Tensor> Skeleton::make_outputs() const {
  if (is_staged()) return std::vector<Tensor>(parts_->graph->outputs.size());
  return std::vector<Tensor>(output_layouts().begin(), output_layouts().end());
}

std::vector<Tensor> Skeleton::run(std::span<const Tensor> inputs) const {
  std::vector<Tensor> outputs = make_outputs();
  run_into(inputs, outputs);
  return outputs;
}

void Skeleton::run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs) const {
  parts_->run(inputs, outputs, nullptr);
}

std::map<NodeId, double> Skeleton::profile(std::span<const Tensor> inputs,
                                           std::span<Tensor> outputs) const {
  std::map<NodeId, double> node_ms;
  parts_->run(inputs, outputs, &node_ms);
  return node_ms;
}

RunWork Skeleton::work(std::span<const Tensor> inputs) const {
  require_layouts("input", inputs, input_layouts());
  RunWork work;
  const auto add = [&](const Stage& stage) {
    // A layer in a loop may be in many stages.
    for (const auto& [node, own] : stage.work()) {
      const auto [known, is_new] = work.layers.emplace(node, own);
      if (!is_new) known->second.macs += own.macs;
    }
    work.fused_into.insert(stage.fused_into().begin(), stage.fused_into().end());
    ++work.stages;
  };
  std::vector<Tensor> held;
  add(*parts_->run_to_last(inputs, held, nullptr, add));
  return work;
}

CacheStatistics Skeleton::stage_statistics() const {
  return parts_->later ? parts_->later->statistics() : CacheStatistics{};
}

size_t Skeleton::bytes() const { return parts_->bytes; }

size_t Skeleton::packed_weight_bytes() const {
  return parts_->first->executable().packed_weight_bytes();
}

Graph Skeleton::graph() const {
  Graph graph = *parts_->graph;
  apply_plan(graph, parts_->plan);
  return graph;
}

}  // namespace assay
