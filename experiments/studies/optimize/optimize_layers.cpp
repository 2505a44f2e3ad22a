#include "experiments/studies/optimize/optimize_layers.h"

#include <map>

#include "engine/precision/evidence/measurement.h"
#include "experiments/document/format.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

void require_node(const Graph& graph, const std::string& name) {
  int count = 0;
  for_each_node(graph.nodes, [&](const Node& node) { count += node.name == name ? 1 : 0; });
  if (count == 0) refuse("no node is called \"{}\": assay inspect --details lists them", name);
  if (count > 1)
    refuse("{} nodes are called \"{}\": leave --node out to take them all", count, name);
}

}  // namespace

LayerProblemSource::LayerProblemSource(const OptimizeOptions& options, Provenance& provenance,
                                       const Monitor& monitor) {
  monitor.report("Reading the model", 0);
  const std::string place = options.model.string();
  const Graph graph =
      load_runnable_model(options.model, provenance, options.samples, options.images);
  if (!options.node.empty()) located_at(place, [&] { require_node(graph, options.node); });
  Samples samples = load_samples(graph, options.samples, options.images, provenance,
                                 monitor.part(0, 0.1), options.sequences);
  notes_ = std::move(samples.notes);
  // Those that `assay precision` fits to, at the same seed.
  split_for_check(graph, samples.items, options.run.seed, monitor);
  const size_t searched = samples.items.size() - held_out_count(samples.items.size());
  std::map<std::string, Words> left_out;  // By the reason.
  for (ProblemOfLayer& layer :
       find_layer_problems(graph, std::span(samples.items).first(searched), options.node,
                           options.run.seed, target_of(options.run), monitor.part(0.1, 1))) {
    if (layer.problem) {
      layers_.push_back(std::move(layer));
    } else {
      left_out[layer.obstacle].push_back(layer.name);
    }
  }
  for (const auto& [reason, names] : left_out) {
    std::string note = fmt::format("\"{}\" cannot be fitted: {}", names[0], reason);
    if (names.size() > 1)
      note += ". The same goes for " + plural(std::ssize(names) - 1, "other layer");
    if (layers_.empty()) refuse("{}: {}", place, note);
    notes_.push_back(note + '.');
  }
  if (!layers_.empty()) return;
  refuse("{}: {} Conv, ConvTranspose, MatMul or Gemm that the samples reach", place,
         options.node.empty() ? "it has no" : fmt::format("\"{}\" is not a", options.node));
}

PosedProblem LayerProblemSource::pose(const OptimizeOptions& options, int64_t index, bool thorough,
                                      const Monitor& monitor) const {
  const ProblemOfLayer& layer = layers_.at(index);
  PosedProblem posed{layer.name, layer.problem->pose()};
  posed.problem.batch = options.batch;
  if (options.lambda) posed.problem.lambda = *options.lambda;
  validate(posed.problem);
  analyze_data(layer.problem->data(), thorough, monitor, posed);
  posed.judge = [&layer](std::span<const double> change) {
    return LayerFit{layer.node, layer.filter, layer.problem->error_before(),
                    layer.problem->error_after(change)};
  };
  return posed;
}

}  // namespace assay
