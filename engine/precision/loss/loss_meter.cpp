#include "engine/precision/loss/loss_meter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "assay/rewrites/rewrites.h"
#include "engine/core/transformed.h"
#include "engine/precision/loss/output_loss.h"

namespace assay {
namespace {

constexpr size_t kStoredReferenceBytes = size_t{512} << 20;
constexpr size_t kFewestStoredSamples = 8;
constexpr size_t kWorstSamples = 3;

// Large references are worth holding, since the store copies them for each use. Beside a model's
// weights, a share of their size is hardly felt.
constexpr size_t kLargeReferenceBytes = size_t{256} << 10;
constexpr size_t kWeightBytesPerHeldByte = 2;

size_t weight_bytes_of(const Graph& graph) {
  size_t bytes = 0;
  for (const Value& value : graph.values)
    bytes += value.constant ? value.constant->layout().bytes() : 0;
  return bytes;
}

// Places in the columns, by the largest share that each has of any column's weight.
std::vector<size_t> worst_places(const std::vector<LossColumn>& columns) {
  std::vector<double> shares(columns.front().terms.size());
  for (const LossColumn& column : columns) {
    double weight = 0;
    for (const LossTerm& term : column.terms) weight += term.weight;
    for (size_t place = 0; place < shares.size() && weight > 0; ++place) {
      shares[place] = std::max(shares[place], column.terms[place].error / weight);
    }
  }
  std::vector<size_t> places(shares.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, std::greater<>(), [&](size_t place) { return shares[place]; });
  places.resize(std::min(places.size(), kWorstSamples));
  return places;
}

// A caller's loss may move only in steps, so that seeing none does not prove that there will be
// none. Whole errors are bounded as changed answers are.
LossColumn custom_column(std::vector<LossTerm> terms, bool is_held_out) {
  const bool is_counted = std::ranges::all_of(terms, [](const LossTerm& term) {
    return term.error == std::floor(term.error) && std::abs(term.error) <= term.weight;
  });
  for (LossTerm& term : terms) {
    if (term.error == 0) term.borderline_error = std::min(term.weight, 1.0);
  }
  return {.terms = std::move(terms),
          .scale = is_counted ? LossScale::Answers : LossScale::Amounts,
          .is_held_out = is_held_out};
}

}  // namespace

LossMeter::LossMeter(const SkeletonCompiler& model, const Plan& baseline,
                     std::span<const Sample> samples, LossMetric metric, const Target& target,
                     const Monitor& monitor, const LossMeter* like,
                     std::shared_ptr<const CustomLoss> custom)
    : compiler_(model.for_variant(cut(model.graph(), judged_values(model.graph(), metric)))),
      baseline_(compiler_, baseline, target),
      samples_(samples),
      target_(target),
      padding_(compiler_, compiler_.graph().outputs, samples, target, monitor),
      references_(samples.size()),
      is_fitted_(like == nullptr),
      custom_(std::move(custom)),
      model_outputs_(model.graph().outputs) {
  const Graph& judged = compiler_.graph();
  // Held-out samples are judged only a few times.
  const size_t held_bytes = is_fitted_ ? weight_bytes_of(judged) / kWeightBytesPerHeldByte : 0;
  baseline_.run(samples, monitor, [&](size_t sample, const std::vector<Tensor>& outputs) {
    size_t bytes = 0;
    for (size_t part = 0; part < outputs.size(); ++part) {
      const Tensor real = real_part(outputs[part], part, sample);
      if (std::isnan(difference_term(real, real).error)) {
        refuse("in fp32 the model gives NaN in \"{}\", so no loss can be measured",
               judged.values[judged.outputs[part]].name);
      }
      if (metric == LossMetric::Accuracy && has_answers(real))
        accuracy_term(real, real, real_labels(outputs[part], part, sample));
      bytes += outputs[part].layout().bytes();
    }
    // By its place and not by a running total, which would depend on the threads.
    if (sample >= kFewestStoredSamples && (sample + 1) * bytes > kStoredReferenceBytes) return;
    const bool is_held = bytes >= kLargeReferenceBytes && (sample + 1) * bytes <= held_bytes;
    for (const Tensor& output : outputs)
      references_[sample].push_back(is_held ? Reference(output) : store_.keep({&output, 1}));
  });
  if (is_fitted_) {
    choose_judges(judged, metric, monitor);
  } else {
    judges_ = like->judges_;
    find_language_model();
  }
}

Tensor LossMeter::fetch(const Reference& reference) const {
  const auto* held = std::get_if<Tensor>(&reference);
  return held != nullptr ? *held : store_.fetch(std::get<TensorStore::Ticket>(reference))[0];
}

Tensor LossMeter::real_part(const Tensor& tensor, size_t part, size_t sample) const {
  return padding_.without_padding(tensor, compiler_.graph().outputs[part], sample);
}

std::vector<int64_t> LossMeter::real_labels(const Tensor& reference, size_t part,
                                            size_t sample) const {
  return padding_.real_labels(samples_[sample].labels, reference, compiler_.graph().outputs[part],
                              sample);
}

void LossMeter::find_language_model() {
  const std::vector<TokenScores> found = token_scores_of(compiler_.graph());
  if (found.empty()) return;
  const TokenScores& logits = logits_.emplace(found[0]);
  for (size_t sample = 0; sample < samples_.size(); ++sample) {
    const Shape& shape = samples_[sample].layouts[logits.tokens].shape();
    if (shape.empty() || shape.back() < 2) continue;
    const std::vector<int64_t> rows =
        padding_.real_rows(reference_of(sample)[logits.output].shape(),
                           compiler_.graph().outputs[logits.output], sample);
    if (rows.size() < 2) continue;
    predicts_next_token_ = predicts_next_token(compiler_, logits, samples_[sample], rows, target_);
    return;
  }
}

LanguageSums LossMeter::language_sums_of(const TokenScores& logits, const Tensor& actual,
                                         const Tensor& reference, size_t sample) const {
  const Tensor ids = predicts_next_token_ ? samples_[sample].inputs()[logits.tokens] : Tensor();
  return language_sums(
      actual, reference, logits.are_probabilities,
      padding_.real_rows(reference.shape(), compiler_.graph().outputs[logits.output], sample),
      predicts_next_token_ ? &ids : nullptr);
}

void LossMeter::choose_judges(const Graph& graph, LossMetric metric, const Monitor& monitor) {
  const std::vector<ValueKind> kinds = value_kinds(graph);
  for (size_t part = 0; part < graph.outputs.size(); ++part) {
    judges_.emplace_back(metric, kinds[graph.outputs[part]],
                         [&](const std::function<void(const Tensor&)>& visit) {
                           for (size_t sample = 0; sample < references_.size(); ++sample) {
                             monitor.check();
                             if (references_[sample].empty()) continue;
                             visit(real_part(fetch(references_[sample][part]), part, sample));
                           }
                         });
  }
  if (!custom_ && !is_relative_error(metric) &&
      std::ranges::none_of(judges_, &Judge::uses_metric)) {
    refuse("no output that the metric judges has {}: use the auto or l2 metric",
           counts_answers(metric)     ? "classes to choose from"
           : metric == LossMetric::Kl ? "logits or probabilities along its last axis"
                                      : "rows of floats");
  }
}

std::vector<Tensor> LossMeter::reference_of(size_t sample) {
  if (references_[sample].empty()) return baseline_.run(samples_[sample].inputs());
  return transformed(references_[sample], [&](const auto& part) { return fetch(part); });
}

LossTerm LossMeter::custom_term(std::span<const Tensor> actual, std::span<const Tensor> reference,
                                size_t sample) const {
  const std::vector<ValueId>& parts = compiler_.graph().outputs;
  std::vector<Tensor> got;
  std::vector<Tensor> wanted;
  for (const ValueId output : model_outputs_) {
    const size_t part = std::ranges::find(parts, output) - parts.begin();
    got.push_back(actual[part].cast(reference[part].dtype()));
    wanted.push_back(reference[part]);
  }
  return custom_->term(got, wanted, samples_[sample]);
}

MeasuredLoss LossMeter::measure(const Plan& plan, const Monitor& monitor, size_t most_samples) {
  auto runner = std::make_unique<SampleRunner>(compiler_, plan, target_);
  MeasuredLoss measured = judge(
      evenly_spread(samples_.size(), most_samples),
      [&](size_t sample) {
        return located_at(samples_[sample].origin,
                          [&] { return runner->run(samples_[sample].inputs()); });
      },
      monitor);
  latest_ = std::move(runner);
  return measured;
}

MeasuredLoss LossMeter::judge(std::span<const size_t> samples, const Producer& outputs_of,
                              const Monitor& monitor) {
  MeasuredLoss measured;
  for (const Judge& own : judges_) {
    const std::vector<LossTerm> terms(samples.size());
    measured.columns.push_back({.terms = terms, .scale = own.scale(), .is_held_out = !is_fitted_});
    measured.error_columns.push_back({terms, own.is_coarse() ? LossScale::Squares : own.scale()});
  }
  std::vector<LossTerm> custom_terms(samples.size());
  std::vector<LanguageSums> language(logits_ ? samples.size() : 0);
  parallel_for(std::ssize(samples), target_.threads, [&](int64_t place, int /*worker*/) {
    monitor.check();
    const size_t sample = samples[place];
    const std::vector<Tensor> outputs = outputs_of(sample);
    located_at(samples_[sample].origin, [&] {
      const std::vector<Tensor> reference = reference_of(sample);
      for (size_t part = 0; part < reference.size(); ++part) {
        const Tensor actual =
            real_part(outputs.at(part).cast(reference[part].dtype()), part, sample);
        const Tensor wanted = real_part(reference[part], part, sample);
        const LossTerm term = measured.columns[part].terms[place] =
            judges_[part].term(actual, wanted, real_labels(reference[part], part, sample),
                               is_fitted_ && !references_[sample].empty());
        measured.error_columns[part].terms[place] =
            judges_[part].is_coarse() ? difference_term(actual, wanted) : term;
      }
      if (logits_) {
        language[place] = language_sums_of(*logits_, outputs[logits_->output],
                                           reference[logits_->output], sample);
      }
      if (custom_) custom_terms[place] = custom_term(outputs, reference, sample);
    });
  });
  if (custom_) {
    if (samples.size() == samples_.size() && std::ranges::none_of(custom_terms, &LossTerm::weight))
      refuse("{} gives a count of 0 for every sample, so no loss can be measured", custom_->name);
    std::ranges::fill(measured.columns, custom_column(std::move(custom_terms), !is_fitted_));
  }
  LanguageSums all;
  for (const LanguageSums& own : language) all += own;
  if (all.tokens > 0) measured.language = all;
  measured.worst_samples = worst_places(measured.error_columns);
  for (size_t& place : measured.worst_samples) place = samples[place];
  return measured;
}

}  // namespace assay
