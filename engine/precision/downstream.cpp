#include "assay/precision/downstream.h"

#include <algorithm>
#include <cmath>

#include "assay/precision/output_loss.h"
#include "assay/rewrites/rewrites.h"

namespace assay {
namespace {

constexpr int64_t kKeptBytes = int64_t{256} << 20;
constexpr int64_t kFewestKeptSamples = 4;

struct Frontier {
  ValueId layer_output = kNoValue;
  /// What the affected nodes read, or is judged, and the layer does not affect.
  std::vector<ValueId> values{};
};

// A layer inside a branch affects all that its If makes.
Frontier frontier_of(const Graph& graph, NodeId layer) {
  Frontier frontier;
  std::vector<bool> affected(graph.values.size());
  std::vector<ValueId> needed = graph.outputs;
  for (const Node& outer : graph.nodes) {
    const std::vector<ValueId> reads = outer.reads();
    bool is_affected = std::ranges::any_of(reads, [&](ValueId value) { return affected[value]; });
    const std::span whole(&outer, 1);
    for_each_node(whole, [&](const Node& node, const Node* /*parent*/) {
      if (node.id != layer) return;
      frontier.layer_output = node.outputs[0];
      is_affected = true;
    });
    if (!is_affected) continue;
    needed.insert(needed.end(), reads.begin(), reads.end());
    for_each_node(whole, [&](const Node& node, const Node* /*parent*/) {
      for (const ValueId value : node.outputs) {
        if (value != kNoValue) affected[value] = true;
      }
    });
  }
  for (const ValueId value : needed) {
    if (affected[value] || graph.constant(value) != nullptr) continue;
    affected[value] = true;  // So that it is listed once.
    frontier.values.push_back(value);
  }
  return frontier;
}

}  // namespace

// NOLINTNEXTLINE(modernize-pass-by-value): targets are passed by reference throughout.
Downstream::Downstream(LossMeter& meter, NodeId layer, std::vector<size_t> samples,
                       const Target& target, const Monitor& monitor)
    : meter_(meter), layer_(layer), samples_(std::move(samples)), target_(target) {
  const SkeletonCompiler& model = meter.judged_model();
  const Frontier frontier = frontier_of(model.graph(), layer);
  if (frontier.layer_output == kNoValue) return;
  std::vector<ValueId> wanted = frontier.values;
  wanted.push_back(frontier.layer_output);
  SampleRunner head(model.for_variant(cut(model.graph(), wanted)), {}, target);
  const auto run_head = [&](size_t sample) {
    monitor.check();
    const Sample& given = meter.samples()[sample];
    return located_at(given.origin, [&] { return head.run(given.inputs()); });
  };
  const std::vector<Tensor> first = run_head(samples_[0]);
  int64_t bytes = 1;
  for (const Tensor& tensor : first) bytes += tensor.layout().bytes();
  samples_.resize(std::min(std::ssize(samples_), std::max(kKeptBytes / bytes, kFewestKeptSamples)));
  kept_.resize(samples_.size());
  parallel_for(std::ssize(samples_), target.threads, [&](int64_t place, int /*worker*/) {
    kept_[place] = store_.keep(place == 0 ? first : run_head(samples_[place]));
  });

  Graph tail = model.graph();
  tail.inputs.clear();
  for (size_t i = 0; i < frontier.values.size(); ++i) {
    tail.inputs.push_back({frontier.values[i], first[i].dtype()});
  }
  std::vector<ValueId> outputs = tail.outputs;
  outputs.push_back(frontier.layer_output);
  tail_ = model.for_variant(cut(std::move(tail), std::move(outputs)));
}

LayerEffect Downstream::try_plan(const NodePlan& plan, const Monitor& monitor) {
  if (!tail_) return {};
  SampleRunner runner(*tail_, {"", {{layer_, plan}}}, target_);
  LossColumn own{std::vector<LossTerm>(samples_.size())};
  const auto outputs_of = [&](size_t sample) {
    const size_t place = std::ranges::lower_bound(samples_, sample) - samples_.begin();
    const std::vector<Tensor> kept = store_.fetch(kept_[place]);
    std::vector<Tensor> outputs = runner.run(std::span(kept).first(kept.size() - 1));
    own.terms[place] = difference_term(outputs.back(), kept.back());
    return outputs;
  };
  MeasuredLoss at_outputs = meter_.judge(samples_, outputs_of, monitor);
  return {std::move(at_outputs), -20 * std::log10(own.estimate().value)};
}

}  // namespace assay
