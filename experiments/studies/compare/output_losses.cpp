#include "experiments/studies/compare/output_losses.h"

#include <algorithm>

#include "assay/formats/tensor_store.h"
#include "assay/rewrites/rewrites.h"
#include "engine/core/transformed.h"
#include "engine/precision/loss/judge.h"
#include "engine/precision/loss/language_model.h"
#include "engine/precision/loss/output_loss.h"
#include "engine/skeleton/padding.h"

namespace assay {
namespace {

// The values that are judged, in each model, and the output that each counts for.
struct JudgedPairs {
  // An output is judged whole, and by those of its parts that the other model still names, so that
  // large boxes cannot hide ruined scores.
  JudgedPairs(const Graph& original, const Graph& other, LossMetric metric) {
    std::vector<std::vector<ValueId>> parts;
    const std::vector<std::vector<ValueId>> all_parts = judged_values_by_output(original, metric);
    for (size_t output = 0; output < all_parts.size(); ++output) {
      if (is_unjudged_cache(original, original.outputs[output], metric)) continue;
      outputs.push_back(whole_outputs++);
      ours.push_back(original.outputs[output]);
      theirs.push_back(other.outputs[output]);
      parts.push_back(all_parts[output]);
    }
    const std::vector<bool> made = values_made_in(other);
    const std::vector<int> producers = original.producers();
    for (size_t output = 0; output < parts.size(); ++output) {
      for (const ValueId part : parts[output]) {
        const ValueId same = static_cast<ValueId>(
            std::ranges::find(other.values, original.values[part].name, &Value::name) -
            other.values.begin());
        if (producers[part] < 0 || same == std::ssize(made) || !made[same] ||
            std::ranges::count(ours, part) > 0)
          continue;
        // A quantiser may have left a Relu to the rounding that follows.
        if (original.nodes[producers[part]].is_one_of({"Relu", "Clip"})) continue;
        ours.push_back(part);
        theirs.push_back(same);
        outputs.push_back(output);
      }
    }
  }

  std::vector<ValueId> ours;
  std::vector<ValueId> theirs;
  std::vector<size_t> outputs;  // Places in those lists.
  size_t whole_outputs = 0;     // They come first.
};

// Calls `visit(sample, values)` for each sample in turn.
void run_watching(Runtime& runtime, const Graph& file, bool is_as_stored,
                  const std::vector<ValueId>& watched, std::span<const Sample> samples,
                  const Target& target, const Monitor& monitor,
                  const std::function<void(size_t, const std::vector<Tensor>&)>& visit) {
  // A worker gives the outputs in the order of the file, which aligning may have changed.
  const bool is_plain = is_as_stored && watched == file.outputs;
  const RuntimeModel model{file, SkeletonCompiler(cut(file, watched)), target};
  const std::unique_ptr<Session> session = located_at(file.origin.path.string(), [&] {
    return runtime.prepare(model, {}, {is_plain ? std::vector<ValueId>() : watched}, monitor);
  });
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    monitor.report("Comparing the outputs",
                   static_cast<double>(sample) / static_cast<double>(samples.size()));
    located_at(fmt::format("{} on {}", file.origin.path.string(), samples[sample].origin),
               [&] { visit(sample, session->run(samples[sample].inputs(), monitor)); });
  }
}

}  // namespace

std::vector<ComparedOutput> compare_outputs(Runtime& runtime, const Graph& original,
                                            const Graph& other, std::span<const Sample> samples,
                                            LossMetric metric, const Target& target,
                                            const Monitor& monitor) {
  const JudgedPairs pairs(original, other, metric);
  const size_t count = pairs.ours.size();
  std::vector<ValueKind> kinds =
      transformed(pairs.ours, [all = value_kinds(original)](ValueId value) { return all[value]; });
  std::vector<ValueId> simplified;
  Padding padding;
  // Without tokens, there is no need to simplify the model.
  if (!std::ranges::all_of(original.inputs, is_floating, &GraphInput::dtype)) {
    const SkeletonCompiler model(cut(original, pairs.ours));
    simplified = model.graph().outputs;
    metric = metric_for(model.graph(), metric);
    padding = Padding(model, simplified, samples, target, monitor);
    const std::vector<ValueKind> found = value_kinds(model.graph());
    for (size_t part = 0; part < count; ++part)
      kinds[part].is_beside_logits = found[simplified[part]].is_beside_logits;
  }
  simplified.resize(count, kNoValue);

  TensorStore store;
  std::vector<std::vector<TensorStore::Ticket>> references(count);
  run_watching(runtime, original, /*is_as_stored=*/true, pairs.ours, samples, target,
               monitor.part(0, 0.5), [&](size_t sample, const std::vector<Tensor>& values) {
                 for (size_t part = 0; part < count; ++part) {
                   const Tensor real =
                       padding.without_padding(values[part], simplified[part], sample);
                   if (std::isnan(difference_term(real, real).error))
                     refuse("it gives NaN in \"{}\", so no loss can be measured",
                            original.values[pairs.ours[part]].name);
                   references[part].push_back(store.keep({&real, 1}));
                 }
               });

  std::vector<Judge> judges;
  std::vector<LossColumn> columns;
  for (size_t part = 0; part < count; ++part) {
    // A conversion may change what no layer feeds, as a plan cannot.
    ValueKind kind = kinds[part];
    kind.may_change = true;
    judges.emplace_back(metric, kind, [&](const std::function<void(const Tensor&)>& visit) {
      for (const TensorStore::Ticket& ticket : references[part]) visit(store.fetch(ticket)[0]);
    });
    columns.push_back({std::vector<LossTerm>(samples.size()), judges.back().scale()});
  }
  run_watching(
      runtime, other, /*is_as_stored=*/other.outputs.size() == 1, pairs.theirs, samples, target,
      monitor.part(0.5, 1), [&](size_t sample, const std::vector<Tensor>& values) {
        for (size_t part = 0; part < count; ++part) {
          const Tensor reference = store.fetch(references[part][sample])[0];
          columns[part].terms[sample] = judges[part].term(
              padding.without_padding(values[part], simplified[part], sample)
                  .cast(reference.dtype()),
              reference,
              padding.real_labels(samples[sample].labels, values[part], simplified[part], sample),
              true);
        }
      });

  std::vector<ComparedOutput> outputs(pairs.whole_outputs);
  for (size_t part = 0; part < count; ++part) {
    ComparedOutput& output = outputs[pairs.outputs[part]];
    const double loss = columns[part].value();
    if (part >= outputs.size() && loss <= output.loss) continue;
    output = {original.values[pairs.ours[pairs.outputs[part]]].name, loss, judges[part].describe()};
    if (part >= outputs.size())
      output.judged_by +=
          fmt::format(", in its part \"{}\"", original.values[pairs.ours[part]].name);
  }
  return outputs;
}

}  // namespace assay
