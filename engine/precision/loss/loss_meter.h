#pragma once

#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "engine/precision/loss/custom_loss.h"
#include "engine/precision/loss/judge.h"
#include "engine/precision/loss/language_model.h"
#include "engine/skeleton/padding.h"
#include "engine/skeleton/sample_runner.h"

namespace assay {

/// Measures plans against a baseline at the model's outputs, on a fixed set of samples. Padding
/// counts in no loss but a caller's own, which is given whole outputs.
class LossMeter {
 public:
  /// Gives the judged values for a sample, by its index. Called from several threads at once.
  using Producer = std::function<std::vector<Tensor>(size_t sample)>;

  /// Runs the baseline. Throws InputError if it gives NaN, or the metric does not fit the outputs.
  /// `samples` must outlive the meter. It judges as `like` does, if there is one, and otherwise
  /// finds out how from these samples. With `custom`, that gives the loss, and the judges only rank
  /// nodes, for which a loss that changes in steps is too coarse.
  LossMeter(const SkeletonCompiler& model, const Plan& baseline, std::span<const Sample> samples,
            LossMetric metric, const Target& target, const Monitor& monitor,
            const LossMeter* like = nullptr, std::shared_ptr<const CustomLoss> custom = {});

  /// The model, with the judged values as its outputs.
  const SkeletonCompiler& judged_model() const { return compiler_; }
  std::span<const Sample> samples() const { return samples_; }
  const std::vector<Judge>& judges() const { return judges_; }  ///< One for each of those values.

  /// On at most so many of the samples. Bounds are slow to work out and depend on what the plan may
  /// clip, so this and judge() leave MeasuredLoss::estimate() to the caller.
  MeasuredLoss measure(const Plan& plan, const Monitor& monitor, size_t most_samples = SIZE_MAX);
  /// For some of the samples, and any way of computing their outputs.
  MeasuredLoss judge(std::span<const size_t> samples, const Producer& outputs_of,
                     const Monitor& monitor);

 private:
  // One part of a sample's outputs in the baseline: at hand, or else in the store.
  using Reference = std::variant<Tensor, TensorStore::Ticket>;

  Tensor fetch(const Reference& reference) const;
  Tensor real_part(const Tensor& tensor, size_t part, size_t sample) const;
  std::vector<int64_t> real_labels(const Tensor& reference, size_t part, size_t sample) const;
  void find_language_model();
  LanguageSums language_sums_of(const TokenScores& logits, const Tensor& actual,
                                const Tensor& reference, size_t sample) const;
  void choose_judges(const Graph& graph, LossMetric metric, const Monitor& monitor);
  std::vector<Tensor> reference_of(size_t sample);
  LossTerm custom_term(std::span<const Tensor> actual, std::span<const Tensor> reference,
                       size_t sample) const;

  SkeletonCompiler compiler_;
  // These two are kept so that their weights stay packed for the next plan.
  SampleRunner baseline_;
  std::unique_ptr<SampleRunner> latest_;
  std::span<const Sample> samples_;
  Target target_;
  Padding padding_;
  TensorStore store_;
  // By sample and part. Past a limit of size they are left empty, and computed again when needed.
  // The judges are made from those that are kept.
  std::vector<std::vector<Reference>> references_;
  std::vector<Judge> judges_;
  bool is_fitted_;
  std::shared_ptr<const CustomLoss> custom_;
  std::vector<ValueId> model_outputs_;  // Two of them may be one judged value.
  // Set for a language model's held-out samples.
  std::optional<TokenScores> logits_;
  bool predicts_next_token_ = false;
};

}  // namespace assay
