#pragma once

#include <memory>
#include <span>
#include <vector>

#include "assay/precision/criteria.h"
#include "assay/precision/loss/loss_table.h"
#include "assay/skeleton/sample_runner.h"

namespace assay {

/// The values at which a metric judges some of a graph's outputs.
std::vector<ValueId> judged_values(const Graph& graph, std::span<const ValueId> outputs,
                                   LossMetric metric);

/// Measures plans against a baseline at the model's outputs, on a fixed set of samples.
class LossMeter {
 public:
  /// Gives the judged values for a sample, by its index. Called from several threads at once.
  using Producer = std::function<std::vector<Tensor>(size_t sample)>;

  /// Runs the baseline. Throws InputError if it gives NaN, or the metric does not fit the outputs.
  /// `samples` must outlive the meter.
  LossMeter(const SkeletonCompiler& model, const Plan& baseline, std::span<const Sample> samples,
            LossMetric metric, const Target& target, const Monitor& monitor);

  /// The model, with the judged values as its outputs.
  const SkeletonCompiler& judged_model() const { return compiler_; }
  std::span<const Sample> samples() const { return samples_; }

  /// On at most so many of the samples.
  MeasuredLoss measure(const Plan& plan, const Monitor& monitor, size_t most_samples = SIZE_MAX);
  /// For some of the samples, and any way of computing their outputs.
  MeasuredLoss judge(std::span<const size_t> samples, const Producer& outputs_of,
                     const Monitor& monitor);

 private:
  struct Part {
    bool is_float = true;
    bool uses_metric = false;  // Otherwise L2, as for a lone score beside the classes.
    bool may_change = false;
  };

  std::vector<Tensor> reference_of(size_t sample);
  void require_judgeable(size_t sample, const std::vector<Tensor>& reference) const;
  LossTerm metric_term(size_t sample, const Tensor& actual, const Tensor& reference) const;

  SkeletonCompiler compiler_;
  // These two are kept so that their weights stay packed for the next plan.
  SampleRunner baseline_;
  std::unique_ptr<SampleRunner> latest_;
  std::span<const Sample> samples_;
  LossMetric metric_;
  Target target_;
  TensorStore store_;
  // By sample. Past a limit of size they are left empty, and computed again when needed.
  std::vector<TensorStore::Ticket> references_;
  std::vector<Part> parts_;
};

}  // namespace assay
