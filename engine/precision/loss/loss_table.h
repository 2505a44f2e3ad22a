#pragma once

// Start here. A loss is a ratio of two sums over samples. judge says what is summed for each part
// of the outputs (judged_values), loss_meter runs the samples, and this file says how far the ratio
// may be from that of all inputs.

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "assay/precision/criteria.h"

namespace assay {

/// Of every bound and statement about unseen inputs.
inline constexpr double kConfidence = 0.95;
/// Fewer show nothing of how samples differ, so no bound is finite.
inline constexpr int kFewestBoundedSamples = 3;

/// One sample's share of a loss, which over many samples is Σ error / Σ weight.
struct LossTerm {
  double error = 0;
  double weight = 0;
  /// The error that the same disturbance would cause in an input near a decision boundary.
  double borderline_error = 0;
  /// What the sample's own loss is relative to, where that is less than `weight`.
  double size = std::numeric_limits<double>::infinity();
};

/// A loss, and how far it may be off for other inputs from the same source.
struct LossEstimate {
  double value = 0;
  double upper_bound = 0;  ///< At kConfidence, as is the lower one.
  double lower_bound = 0;
};

/// What a column's terms are.
enum class LossScale {
  Squares,  ///< The loss is the ratio's root.
  Amounts,
  Answers  ///< Counts, so that an error is at most its weight, and the least is 1.
};

/// One output's terms, sample by sample.
struct LossColumn {
  std::vector<LossTerm> terms;
  LossScale scale = LossScale::Squares;
  /// The error that is expected of inputs which pass the calibrated ranges, as a share of the rest.
  double clipping = 0;
  /// Whether more samples get a bound too, which then answers for the rarest inputs.
  bool is_held_out = false;

  /// Infinite if there is error where the weight is 0, and never negative or NaN.
  double value() const;
  /// The loss of one sample by itself.
  double value_of(size_t sample) const;
  /// As an element of MeasuredLoss::errors.
  double error() const;

  /// The upper bound is a quantile of the Bayesian bootstrap, over the samples and one more that
  /// stands for all inputs worse than any seen. For single answers that is the Clopper-Pearson
  /// bound, which assumes nothing. Otherwise it assumes that those inputs go on as the worst
  /// samples do, and on average have at most four times the error of the very worst; twice, if
  /// it `is_held_out`.
  ///
  /// With `repeats` it is a forecast, for so many times as many samples like these.
  LossEstimate estimate(double repeats = 1) const;
};

LossEstimate worst_loss(std::span<const LossEstimate> losses);

/// Sums over the tokens that a language model was given, without padding.
struct LanguageSums {
  double tokens = 0;
  double agreeing = 0;   ///< Whose likeliest answer is the original's.
  double predicted = 0;  ///< That have a next token. None unless the model predicts those.
  double nats = 0;       ///< −ln of the probability of that token.
  double fp32_nats = 0;

  LanguageSums& operator+=(const LanguageSums& other);
  double top1_agreement() const { return agreeing / tokens; }
  std::optional<double> perplexity() const;
  std::optional<double> fp32_perplexity() const;
};

/// A plan's loss on one set of samples. The lists have an element for each judged part, or none if
/// the plan is the baseline.
struct MeasuredLoss {
  LossEstimate loss{};  ///< Of the worst part, in the chosen metric.
  std::vector<LossEstimate> parts{};
  /// Ratios that nearly add up over nodes, whose errors are nearly independent: the parts' own, or
  /// where answers are counted, squared L2 losses.
  std::vector<double> errors{};
  std::vector<size_t> worst_samples{};      ///< The few with the largest such error, worst first.
  std::vector<LossColumn> columns{};        ///< That `parts` are from.
  std::vector<LossColumn> error_columns{};  ///< That `errors` are from.
  std::optional<LanguageSums> language{};   ///< For a language model, on held-out samples.

  size_t sample_count() const { return columns.empty() ? 0 : columns[0].terms.size(); }
  /// Works out `loss`, `parts` and `errors` from the columns.
  void estimate(double repeats = 1);
};

/// The held-out samples are unbiased, but may be too few to show a rare input. So a second bound is
/// taken over more of them: all, or if they are so few that even that would cover heavy tails too
/// seldom, the search samples by themselves. This is how many it takes.
size_t second_bound_samples(size_t search, size_t held_out);

/// The held-out loss, with the higher of the two upper bounds.
MeasuredLoss with_second_bound(MeasuredLoss held_out, const MeasuredLoss& search);

/// It assumes only that the held-out samples are independent draws from those inputs. The search
/// samples can raise the loss, but do not lower the share.
LossTail tail_of(const MeasuredLoss& held_out, const MeasuredLoss& search);

struct WeightedTerm {
  double error = 0;
  double weight = 0;
  double count = 1;  ///< How many samples it stands for.
};

/// A quantile of Σ g·error / Σ g·weight, where each g is an independent gamma variable whose shape
/// is its term's count (Rubin's Bayesian bootstrap). It draws nothing: a saddlepoint approximation
/// gives the distribution, well even for two terms. Some weight must be positive.
double bootstrap_quantile(std::span<const WeightedTerm> terms, double probability);

}  // namespace assay
