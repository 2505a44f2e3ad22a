#include "assay/skeleton/skeleton.h"

#include <fmt/format.h>

#include <set>

#include "assay/ops/program_builder.h"
#include "assay/ops/registry.h"
#include "assay/rewrites/pointwise_fusion.h"
#include "assay/rewrites/rewrites.h"
#include "assay/skeleton/executable.h"

namespace assay {

struct Skeleton::Parts {
  Parts(Program program, const Target& target) : executable(std::move(program), target) {}

  Executable executable;
  std::shared_ptr<const Graph> graph;
  Plan plan;
  std::vector<Layout> input_layouts;
  size_t bytes = 0;
};

namespace {

void require_layouts(const char* role, std::span<const Tensor> given,
                     std::span<const Layout> expected) {
  if (given.size() != expected.size()) {
    refuse("the skeleton has {} {}{}, and was given {}", expected.size(), role,
           expected.size() == 1 ? "" : "s", given.size());
  }
  for (size_t index = 0; index < given.size(); ++index) {
    const Layout& layout = given[index].layout();
    if (layout == expected[index]) continue;
    refuse("{} {} is {} with strides [{}], but the skeleton was compiled for {} with strides [{}]",
           role, index, format_layout(layout), fmt::join(layout.strides(), ", "),
           format_layout(expected[index]), fmt::join(expected[index].strides(), ", "));
  }
}

// Counts each distinct tensor once.
size_t count_new_bytes(const Tensor& tensor, std::set<const std::byte*>& counted) {
  if (!counted.insert(tensor.raw()).second) return 0;
  return tensor.layout().distinct_size() * element_bytes(tensor.dtype());
}

size_t owned_bytes(const Executable& executable, const Graph& graph, bool shared) {
  std::set<const std::byte*> counted;
  size_t weights = executable.packed_weight_bytes();
  for (const Value& value : graph.values) {
    if (value.constant) weights += count_new_bytes(*value.constant, counted);
  }
  size_t bytes = executable.working_bytes() + (shared ? 0 : weights);
  for (const Tensor& folded : executable.constants()) bytes += count_new_bytes(folded, counted);
  return bytes;
}

}  // namespace

std::vector<Layout> layouts_of(std::span<const Tensor> tensors) {
  std::vector<Layout> layouts;
  layouts.reserve(tensors.size());
  for (const Tensor& tensor : tensors) layouts.push_back(tensor.layout());
  return layouts;
}

SkeletonCompiler::SkeletonCompiler(Graph graph) : weights_(std::make_shared<WeightStore>()) {
  require_runnable(graph);
  graph_ = std::make_shared<const Graph>(simplified(std::move(graph)));
}

Skeleton SkeletonCompiler::compile(std::span<const Layout> inputs,
                                   const CompileOptions& options) const {
  return build(inputs, options, true);
}

Skeleton SkeletonCompiler::build(std::span<const Layout> inputs, const CompileOptions& options,
                                 bool shared) const {
  require_supported(options.target.isa);
  Graph planned = *graph_;
  apply_plan(planned, options.plan);
  Program program = lower_graph(planned, inputs, weights_);
  fuse_pointwise_steps(program);

  const auto parts = std::make_shared<Skeleton::Parts>(std::move(program), options.target);
  parts->graph = graph_;
  parts->plan = options.plan;
  parts->input_layouts.assign(inputs.begin(), inputs.end());
  parts->bytes = owned_bytes(parts->executable, *graph_, shared);
  return Skeleton(parts);
}

Skeleton::Skeleton(Graph graph, std::span<const Layout> inputs, const CompileOptions& options)
    : Skeleton(SkeletonCompiler(std::move(graph)).build(inputs, options, false)) {}

const std::vector<Layout>& Skeleton::input_layouts() const { return parts_->input_layouts; }

const std::vector<Layout>& Skeleton::output_layouts() const {
  return parts_->executable.output_layouts();
}

std::vector<Tensor> Skeleton::make_outputs() const {
  return std::vector<Tensor>(output_layouts().begin(), output_layouts().end());
}

std::vector<Tensor> Skeleton::run(std::span<const Tensor> inputs) const {
  std::vector<Tensor> outputs = make_outputs();
  run_into(inputs, outputs);
  return outputs;
}

void Skeleton::run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs) const {
  require_layouts("input", inputs, input_layouts());
  require_layouts("output", outputs, output_layouts());
  parts_->executable.run(inputs, outputs, nullptr);
}

std::map<NodeId, double> Skeleton::profile(std::span<const Tensor> inputs,
                                           std::span<Tensor> outputs) const {
  require_layouts("input", inputs, input_layouts());
  require_layouts("output", outputs, output_layouts());
  std::map<NodeId, double> node_ms;
  parts_->executable.run(inputs, outputs, &node_ms);
  return node_ms;
}

size_t Skeleton::bytes() const { return parts_->bytes; }

size_t Skeleton::packed_weight_bytes() const { return parts_->executable.packed_weight_bytes(); }

Graph Skeleton::graph() const {
  Graph graph = *parts_->graph;
  apply_plan(graph, parts_->plan);
  return graph;
}

}  // namespace assay
