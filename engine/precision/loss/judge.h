#pragma once

#include <optional>
#include <string>

#include "assay/precision/loss/judged_values.h"
#include "assay/precision/loss/variation.h"

namespace assay {

/// How one part of the outputs is judged. A metric that does not fit the part gives way to one that
/// does, as top1 does for a lone score beside the classes.
class Judge {
 public:
  /// `references` are the part's values in fp32, for the search samples.
  Judge(LossMetric metric, std::optional<Selected> selected, const References& references);

  bool uses_metric() const { return uses_metric_; }
  /// Such as "the share of top-1 answers that changed".
  std::string describe() const;

  /// `is_fitted` says that the reference is among those that the judge was made from.
  LossTerm term(const Tensor& actual, const Tensor& reference, std::span<const int64_t> labels,
                bool is_fitted) const;
  LossScale scale() const;

  /// Whether its terms are too coarse to rank nodes by, since a node may change no answer.
  bool is_coarse() const { return is_float_ && scale() == LossScale::Answers; }

 private:
  enum class Rule {
    Difference,
    Variation,
    MatchedRows,
    MatchedAnswers,
    Top1,
    Accuracy,
    Cosine,
    Kl
  };

  void judge_by_variation(const References& references);
  Tensor rows_of(const Tensor& items) const;
  double borderline_error(const Tensor& actual, const Tensor& reference) const;

  Rule rule_ = Rule::Difference;
  std::optional<Selected> selected_;
  bool uses_metric_ = true;
  bool is_float_ = true;
  bool are_distributions_ = true;
  // Whether its first axis is a batch of 1, so that its items lie along the second.
  bool is_one_list_ = true;
  std::optional<Variation> variation_;
  // For probabilities: how near to even the nearest of them came, in log-odds.
  std::optional<double> least_margin_;
};

}  // namespace assay
