#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/analysis/tensor_characteristics.h"
#include "assay/core/timing.h"
#include "assay/graph/plan.h"
#include "assay/precision/criteria.h"
#include "assay/quantize/histogram.h"
#include "assay/runtimes/runtime_identity.h"
#include "assay/skeleton/phase.h"

namespace assay {

/// One way to run a node.
struct PrecisionCandidate {
  Scheme scheme = kOriginalScheme;
  ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::Direct;
  /// In the plan's runtime, among neighbours in the same scheme. Empty when the cost is bitops.
  std::optional<Timing> time;
  double bitops = 0;
  double accuracy_loss = 0;  ///< At the model's outputs, with every other node in fp32.
  double speedup_ratio = 1;  ///< The cost, in time, bitops or bytes, of the node's best fp32
                             ///< candidate over this one's.
  bool chosen = false;
  std::string verdict;  ///< Why it won or lost, in a few words.
  /// Of the node's own output against fp32's. Infinite where they are equal.
  double snr_db = std::numeric_limits<double>::infinity();
  std::string label{};  ///< The scheme's name, with any variant, as in "int8 (7-bit weights)".
  int weight_bits = 0;  ///< 0 for a node with no weights, or where it is not known.
  int64_t weight_bytes = 0;
  /// Whether the loss is another candidate's, scaled by the errors of the node's own output.
  bool loss_is_estimate = false;
  std::string kernel{};  ///< What the runtime ran for it, in its own words.
};

/// Where most of a layer's error in int8 comes from.
enum class ErrorCause {
  Activations,      ///< Rounding its input or its sums, with nothing unusual about that.
  Clipping,         ///< Inputs beyond its range.
  OutlierChannels,  ///< A few large channels of those, which coarsen all the others.
  Weights,
};

/// What int8 does to a layer, on some of the search samples.
struct RoundingErrors {
  ErrorCause cause = ErrorCause::Activations;
  /// Shares of the squared error of the layer's own output. The rest is from rounding activations.
  double clipping_share = 0;
  double weights_share = 0;
  /// The peak of the largest channel over that of the median one, after any equalisation. It is of
  /// the input, or of the output if rounding that costs more.
  double outlier_ratio = 1;
  float input_scale = 0;  ///< The step between the input's quantised values.
  /// The RMS error of the output's channels, over the RMS of the whole output. Of a wide layer,
  /// each entry is the worst of `channels_each` neighbours.
  std::vector<float> by_channel{};
  int64_t channels_each = 1;
  std::string worst_sample{};     ///< The origin of the one whose output of this layer strays most.
  double worst_sample_error = 0;  ///< Its relative L2 error there.
};

/// How a layer is rounded to 8 bits, or would be if it was given int8.
struct RoundingReport {
  Histogram input;      ///< On the search samples, after any equalisation.
  Interval clip_range;  ///< The part of that which the quantised values cover.
  double clip_rate = 0;
  RangeMethod range_method = RangeMethod::MinMax;
  Histogram weights;  ///< With any normalisation folded in. None is ever clipped.
  bool equalized = false;
  bool bias_corrected = false;
  bool error_compensated = false;
  bool refitted = false;  ///< Whether its weights were fitted to the rounded inputs.
  std::optional<RoundingErrors> errors{};
};

/// The answer for one node. The figures are the chosen candidate's.
struct PrecisionRecommendation {
  Scheme scheme = kOriginalScheme;
  double accuracy_loss = 0;
  double speedup_ratio = 1;
  /// The probability that other samples and timings would give it the same scheme. 0 with no
  /// samples.
  double confidence = 1;
  std::string reasoning;
  /// Empty for a node with no choice to make: one that is no layer, and cannot join a region.
  std::vector<PrecisionCandidate> candidates;
  /// Of a layer's constant weights as they run, with any normalisation folded in.
  std::optional<TensorCharacteristics> weights{};
  std::optional<RoundingReport> rounding{};  ///< Of a layer that has an int8 form.
  /// What the runtime made of it under the plan, such as "QLinearConv" or "fused into conv1". Empty
  /// if no runtime ran the plan.
  std::string runs_as{};
  /// What its kernels took in the runtime's profile of the plan. Empty if it has none of its own.
  std::optional<double> profiled_ms{};
};

/// The signal-to-noise ratio of a node in its scheme, or if that is fp32, as it would be in int8.
inline double reported_snr_db(const PrecisionRecommendation& node) {
  const Scheme scheme = is_quantized(node.scheme) ? node.scheme : kFixedRuleScheme;
  for (const PrecisionCandidate& candidate : node.candidates) {
    if (candidate.scheme == scheme && (candidate.chosen || scheme != node.scheme))
      return candidate.snr_db;
  }
  return std::numeric_limits<double>::infinity();
}

/// A whole plan's place on the chart of loss against speed-up.
struct PlanPoint {
  double loss = 0;            ///< Measured on the search samples.
  double speedup = 1;         ///< Over the untouched model: as timed, or else in bitops.
  double int8_mac_share = 0;  ///< With dynamic counted in, as in `int8_nodes`.
  std::vector<NodeId> int8_nodes;
  double speedup_noise = 0;            ///< Its standard error; 0 where nothing was timed.
  std::map<NodeId, Scheme> schemes{};  ///< Of the nodes that are not in fp32.
  /// The least budget that admits it: the upper bound on its loss.
  double least_budget = 0;
  /// Why it was not chosen, as a clause such as "it is over the budget". Empty if it was, or if it
  /// is only a yardstick.
  std::string verdict{};
  /// Of its export, estimated from its nodes' weights. 0 where that is not known.
  int64_t bytes = 0;
};

/// One of the model's outputs under the chosen plan, on the samples of PlanVerdict::loss.
struct OutputVerdict {
  std::string name;
  double loss = 0;  ///< Of its worst part.
  double budget = 0;
  std::optional<double> loss_bound{};
  std::string judged_by{};  ///< What its loss is, such as "the drop in accuracy".
};

/// An output for one sample.
struct OutputPair {
  std::string name;
  Tensor fp32;
  Tensor planned;
};

/// A sample on which the chosen plan strays furthest from fp32.
struct WorstSample {
  std::string origin;
  double loss = 0;                  ///< The relative L2 error of its worst output.
  std::vector<OutputPair> outputs;  ///< Without any of more than 2²⁰ elements.
};

/// A plan that was within the budget on the search samples, and so took part in the race.
struct Finalist {
  std::string name;
  PlanPoint point;
  std::optional<double> held_out_loss;  ///< Empty if it was out before that test.
  std::optional<Timing> time;
  bool chosen = false;
};

/// A kernel of the runtime that only changes a tensor's type or layout.
struct Conversion {
  std::string kernel;         ///< In the runtime's words, such as "QuantizeLinear".
  std::vector<NodeId> nodes;  ///< Those that need it, or else those of the next kernel.
  double time_ms = 0;         ///< In its profile of the plan.
};

/// What a language model's users know it by, on the held-out samples' tokens without their padding.
struct LanguageFigures {
  double top1_agreement = 1;  ///< The share at which the likeliest token is the original's.
  /// Empty unless the model predicts each token from the earlier ones alone.
  std::optional<double> perplexity{};
  std::optional<double> fp32_perplexity{};
};

/// How the chosen plan did.
struct PlanVerdict {
  /// On held-out samples; on the search samples when `held_out_samples` is 0.
  double loss = 0;
  double speedup = 1;
  double int8_mac_share = 0;
  bool meets_criteria = true;
  std::optional<Timing> time;       ///< Of one sample, inputs to outputs. Empty for bitops.
  std::optional<Timing> fp32_time;  ///< Of the untouched model.
  int search_samples = 0;
  int held_out_samples = 0;
  std::string finding;  ///< A few sentences for the user, with any caveat.
  /// The lower bound on `loss`, and `loss_bound`.
  std::optional<std::pair<double, double>> loss_interval{};
  /// Estimates from the nodes' own figures. The loss is empty unless it is a relative error.
  std::optional<double> predicted_loss{};
  std::optional<double> predicted_speedup{};
  std::vector<OutputVerdict> outputs{};
  double speedup_noise = 0;  ///< The standard error of `speedup`; 0 where nothing was timed.
  /// The sizes of the export and of the original, if the plan is for an export.
  std::optional<int64_t> bytes{};
  std::optional<int64_t> original_bytes{};
  /// False for a quantised plan that was made with no samples. No loss is then claimed, and
  /// `loss` is infinite.
  bool is_loss_known = true;
  /// The upper bound on the loss over all inputs like the samples, at 95% confidence. It is what
  /// must fit the budget, and is infinite if the samples are too few for any.
  std::optional<double> loss_bound{};
  std::optional<LossTail> tail{};
  /// An estimate of how many samples would show a faster plan to fit, if more would.
  std::optional<int64_t> samples_wanted{};
  int repeated_samples = 0;            ///< That were left out.
  std::optional<int64_t> max_bytes{};  ///< That was asked for.
  bool reuses_times = false;           ///< Whether any was measured by an earlier run, and kept.
  std::optional<LanguageFigures> language{};  ///< For a language model that the plan changes.
  std::vector<PhaseSpeed> phases{};           ///< A decoder's prompt and new token, timed apart.
};

/// The outcome of a search.
struct PrecisionReport {
  std::map<NodeId, PrecisionRecommendation> nodes;  ///< Every node of the file.
  Plan plan;
  PlanVerdict verdict;
  PlanPoint chosen;
  PlanPoint fixed_rule;             ///< Every layer in int8, with min-max ranges.
  std::optional<PlanPoint> oracle;  ///< The best plan of all, where there are few enough to try.
  std::optional<double> regret;     ///< The chosen plan's cost over the oracle's.
  std::vector<PlanPoint> front;     ///< Plans for a range of budgets, least loss first.
  std::map<std::string, PrecisionProfile> operation_profiles;
  std::vector<WorstSample> worst_samples;  ///< Of the held-out ones, worst first.
  std::vector<Finalist> finalists;  ///< Under time cost. The first is the plan to fall back on.
  RuntimeIdentity runtime;  ///< Where every time, and under time cost the held-out loss, is from.
  std::vector<Conversion> conversions;  ///< Empty if no runtime ran the plan.
  /// The time in that profile of the other kernels that the runtime names after no node.
  double untraced_ms = 0;
};

}  // namespace assay
