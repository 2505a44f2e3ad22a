#pragma once

#include <optional>
#include <string>

#include "engine/precision/loss/judged_values.h"
#include "engine/precision/loss/variation.h"

namespace assay {

/// How one part of the outputs is judged. A metric that does not fit the part gives way to one that
/// does, as top1 does for a lone score beside the classes.
class Judge {
 public:
  /// `references` are the part's values in fp32, for the search samples.
  Judge(LossMetric metric, const ValueKind& kind, const References& references);

  bool uses_metric() const { return uses_metric_; }
  /// Such as "the share of top-1 answers that changed".
  std::string describe() const;

  /// `is_fitted` says that the reference is among those that the judge was made from.
  LossTerm term(const Tensor& actual, const Tensor& reference, std::span<const int64_t> labels,
                bool is_fitted) const;
  LossScale scale() const;

  /// Whether its terms are too coarse to rank nodes by, since a node may change no answer.
  bool is_coarse() const { return seen_.is_float && scale() == LossScale::Answers; }

 private:
  enum class Rule {
    Difference,
    Variation,
    MatchedRows,
    MatchedAnswers,
    Top1,
    Accuracy,
    Cosine,
    Kl,
    Blind
  };

  // What all the references have in common.
  struct Survey {
    explicit Survey(const References& references);

    bool is_float = true;
    bool has_classes = false;
    bool has_rows = false;
    bool has_channels = true;  // Along the second of four axes or more, that are not colours.
    bool is_one_list = true;   // Its first axis is a batch of 1, so any items lie along the second.
    bool has_one_shape = true;
    bool are_probabilities = true;
    bool are_distributions = true;
    double least_margin = std::numeric_limits<double>::infinity();  // From even, in log-odds.
    double spread = 0;                                              // From least to greatest.
    std::optional<Tensor> first;                                    // That is not empty.
  };

  void judge_by_variation(const References& references);
  bool judge_by_matching(const References& references);
  Tensor rows_of(const Tensor& items) const;
  LossTerm matched_term(const Tensor& actual, const Tensor& reference, bool is_fitted) const;
  LossTerm variation_term(const Tensor& actual, const Tensor& reference, bool is_fitted) const;
  double borderline_error(const Tensor& actual, const Tensor& reference) const;

  ValueKind kind_;
  Survey seen_;
  Rule rule_ = Rule::Difference;
  bool uses_metric_ = true;
  std::optional<Variation> variation_;
  bool rows_are_channels_ = false;
};

}  // namespace assay
