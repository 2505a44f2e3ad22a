#include "experiments/studies/compare/layer_errors.h"

#include <algorithm>
#include <map>

#include "engine/core/transformed.h"
#include "engine/precision/loss/output_loss.h"
#include "engine/skeleton/padding.h"
#include "engine/skeleton/routes.h"
#include "engine/skeleton/sample_runner.h"
#include "experiments/studies/compare/matching.h"

namespace assay {
namespace {

SampleRunner runner_for(Graph graph, std::vector<ValueId> outputs, const Target& target) {
  graph.outputs = std::move(outputs);
  return {SkeletonCompiler(std::move(graph)), {}, target};
}

std::vector<ValueId> originals_of(const std::vector<TensorMatch>& matches) {
  return transformed(matches, &TensorMatch::original);
}

std::vector<ValueId> others_of(const std::vector<TensorMatch>& matches) {
  return transformed(matches, [](const TensorMatch& match) { return match.others[0]; });
}

// Whatever reads a matched value reads a further input instead. One run on the original's values
// then gives every layer's own error.
Graph with_matches_fed(Graph graph, const std::vector<TensorMatch>& matches,
                       std::span<const Tensor> examples) {
  std::map<ValueId, ValueId> fed;
  for (size_t index = 0; index < matches.size(); ++index) {
    graph.inputs.push_back({graph.add_value({}), examples[index].dtype()});
    for (const ValueId value : matches[index].others) fed[value] = graph.inputs.back().value;
  }
  const auto redirect = [&](std::vector<ValueId>& values) {
    for (ValueId& value : values) value = fed.contains(value) ? fed[value] : value;
  };
  for_each_node(graph.nodes, [&](Node& node) {
    redirect(node.inputs);
    redirect(node.captures);
    for (Subgraph& body : node.subgraphs) redirect(body.outputs);
  });
  return graph;
}

// Where some of a file's values are padding. Simplifying may give them other ids.
class MatchedPadding {
 public:
  MatchedPadding(Graph graph, std::vector<ValueId> values, std::span<const Sample> samples,
                 const Target& target, const Monitor& monitor)
      : values_(std::move(values)) {
    const auto is_mask = [&](const GraphInput& input) { return is_mask_input(graph, input); };
    if (std::ranges::none_of(graph.inputs, is_mask)) return;
    const auto outputs = std::ssize(graph.outputs);
    graph.outputs.insert(graph.outputs.end(), values_.begin(), values_.end());
    const SkeletonCompiler model(std::move(graph));
    Graph simplified = model.graph();
    values_.assign(simplified.outputs.begin() + outputs, simplified.outputs.end());
    simplified.outputs.resize(outputs);
    padding_ = Padding(model.for_variant(std::move(simplified)), values_, samples, target, monitor);
  }

  Tensor without_padding(std::span<const Tensor> tensors, size_t index, size_t sample) const {
    return padding_.without_padding(tensors[index], values_[index], sample);
  }

 private:
  std::vector<ValueId> values_;
  Padding padding_;
};

}  // namespace

std::vector<ComparedLayer> compare_layers(const Graph& original, Graph other,
                                          std::span<const Sample> samples, const Target& target,
                                          const Monitor& monitor) {
  std::vector<TensorMatch> matches;
  std::vector<Tensor> examples;
  // Only a run tells which of those that share a name are floats of one shape.
  if (const std::vector<TensorMatch> named = match_tensors(original, other); !named.empty()) {
    const std::vector<Tensor> inputs = first_full_sample(samples).inputs();
    const std::vector<Tensor> ours = runner_for(original, originals_of(named), target).run(inputs);
    const std::vector<Tensor> theirs = runner_for(other, others_of(named), target).run(inputs);
    for (size_t index = 0; index < named.size(); ++index) {
      if (!is_floating(ours[index].dtype()) || ours[index].layout() != theirs[index].layout())
        continue;
      matches.push_back(named[index]);
      examples.push_back(ours[index]);
    }
  }
  if (matches.empty()) return {};

  const MatchedPadding padding(original, originals_of(matches), samples, target, monitor);
  SampleRunner exact = runner_for(original, originals_of(matches), target);
  SampleRunner whole = runner_for(other, others_of(matches), target);
  SampleRunner apart = runner_for(with_matches_fed(other, matches, std::exchange(examples, {})),
                                  others_of(matches), target);
  std::vector<LossColumn> own(matches.size(), {std::vector<LossTerm>(samples.size())});
  std::vector<LossColumn> accumulated = own;
  exact.run(samples, monitor, [&](size_t sample, const std::vector<Tensor>& references) {
    const auto judge = [&](const std::vector<Tensor>& results, std::vector<LossColumn>& columns) {
      for (size_t index = 0; index < matches.size(); ++index) {
        columns[index].terms[sample] =
            difference_term(padding.without_padding(results, index, sample),
                            padding.without_padding(references, index, sample));
      }
    };
    std::vector<Tensor> inputs = samples[sample].inputs();
    judge(whole.run(inputs), accumulated);
    inputs.insert(inputs.end(), references.begin(), references.end());
    judge(apart.run(inputs), own);
  });

  std::vector<ComparedLayer> layers;
  layers.reserve(matches.size());
  for (size_t index = 0; index < matches.size(); ++index) {
    const Node& node = *matches[index].node;
    layers.push_back({node.id, node.name, node.op, original.values[matches[index].original].name,
                      static_cast<int64_t>(index), own[index].value(), accumulated[index].value()});
  }
  return layers;
}

}  // namespace assay
