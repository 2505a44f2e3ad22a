#include "engine/precision/evidence/downstream.h"

#include <algorithm>
#include <cmath>

#include "assay/rewrites/rewrites.h"
#include "engine/precision/loss/output_loss.h"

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

double snr_db_of(const LossColumn& own) { return -20 * std::log10(own.value()); }

}  // namespace

std::function<std::vector<Tensor>(size_t)> Downstream::head_for(const std::vector<ValueId>& wanted,
                                                                const Downstream* earlier,
                                                                const Monitor& monitor) const {
  const SkeletonCompiler& model = meter_.judged_model();
  const std::vector<GraphInput>& inputs = model.graph().inputs;
  std::vector<GraphInput> starts;
  if (earlier != nullptr) starts = earlier->frontier_;
  std::erase_if(starts, [&](const GraphInput& start) {
    return std::ranges::count(inputs, start.value, &GraphInput::value) > 0;
  });
  const SkeletonCompiler head = model.for_variant(cut(model.graph(), wanted, starts));
  return [=, this, &monitor,
          runner = std::make_shared<SampleRunner>(head, Plan{}, target_)](size_t place) {
    monitor.check();
    const Sample& sample = meter_.samples()[samples_[place]];
    std::map<ValueId, Tensor> known;
    const auto learn = [&](const std::vector<GraphInput>& values,
                           const std::vector<Tensor>& tensors) {
      for (size_t i = 0; i < values.size(); ++i) known[values[i].value] = tensors[i];
    };
    learn(inputs, sample.inputs());
    if (earlier != nullptr) learn(earlier->frontier_, earlier->store_.fetch(earlier->kept_[place]));
    std::vector<Tensor> fed;
    for (const GraphInput& input : head.graph().inputs) fed.push_back(known.at(input.value));
    return located_at(sample.origin, [&] { return runner->run(fed); });
  };
}

Downstream::Downstream(LossMeter& meter, NodeId layer, std::vector<size_t> samples,
                       const Downstream* earlier, const Target& target,
                       const Monitor& monitor)  // NOLINT(modernize-pass-by-value)
    : meter_(meter), layer_(layer), samples_(std::move(samples)), target_(target) {
  const SkeletonCompiler& model = meter.judged_model();
  const Frontier frontier = frontier_of(model.graph(), layer);
  if (frontier.layer_output == kNoValue) return;
  std::vector<ValueId> wanted = frontier.values;
  wanted.push_back(frontier.layer_output);
  if (earlier != nullptr && earlier->kept_.empty()) earlier = nullptr;
  auto run_head = head_for(wanted, earlier, monitor);
  const std::vector<Tensor> first = run_head(0);
  int64_t bytes = 1;
  for (const Tensor& tensor : first) bytes += tensor.layout().bytes();
  samples_.resize(std::min(std::ssize(samples_), std::max(kKeptBytes / bytes, kFewestKeptSamples)));
  if (earlier != nullptr && earlier->kept_.size() < samples_.size())
    run_head = head_for(wanted, nullptr, monitor);
  kept_.resize(samples_.size());
  parallel_for(std::ssize(samples_), target.threads, [&](int64_t place, int /*worker*/) {
    kept_[place] = store_.keep(place == 0 ? first : run_head(place));
  });

  for (size_t i = 0; i < frontier.values.size(); ++i)
    frontier_.push_back({frontier.values[i], first[i].dtype()});
  Graph tail = model.graph();
  tail.inputs = frontier_;
  std::vector<ValueId> outputs = tail.outputs;
  outputs.push_back(frontier.layer_output);
  tail_ = model.for_variant(cut(std::move(tail), std::move(outputs)));
}

NodeEffect Downstream::try_plan(const NodePlan& plan, const Monitor& monitor) {
  if (!tail_) return {};
  SampleRunner runner(*tail_, {"", {{layer_, plan}}}, target_);
  LossColumn own{std::vector<LossTerm>(samples_.size())};
  const auto outputs_of = [&](size_t sample) {
    const size_t place = std::ranges::lower_bound(samples_, sample) - samples_.begin();
    const std::vector<Tensor> kept = store_.fetch(kept_[place]);
    std::vector<Tensor> outputs = located_at(meter_.samples()[sample].origin, [&] {
      return runner.run(std::span(kept).first(frontier_.size()));
    });
    own.terms[place] = difference_term(outputs.back(), kept.back());
    return outputs;
  };
  MeasuredLoss at_outputs = meter_.judge(samples_, outputs_of, monitor);
  return {std::move(at_outputs), snr_db_of(own)};
}

double Downstream::own_snr_db(const NodePlan& plan, const Monitor& monitor) {
  if (!tail_) return NodeEffect().snr_db;
  SampleRunner runner(tail_->for_variant(cut(tail_->graph(), {tail_->graph().outputs.back()})),
                      {"", {{layer_, plan}}}, target_);
  LossColumn own{std::vector<LossTerm>(samples_.size())};
  parallel_for(std::ssize(samples_), target_.threads, [&](int64_t place, int /*worker*/) {
    monitor.check();
    const std::vector<Tensor> kept = store_.fetch(kept_[place]);
    own.terms[place] =
        difference_term(runner.run(std::span(kept).first(frontier_.size()))[0], kept.back());
  });
  return snr_db_of(own);
}

}  // namespace assay
