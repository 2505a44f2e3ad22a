#include "assay/precision/loss/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "assay/precision/loss/matching.h"
#include "assay/precision/loss/output_loss.h"

namespace assay {

Judge::Judge(LossMetric metric, std::optional<Selected> selected, const References& references)
    : selected_(selected) {
  bool has_classes = false;
  bool has_rows = false;
  bool is_chance = true;
  double margin = std::numeric_limits<double>::infinity();
  references([&](const Tensor& reference) {
    is_float_ = is_float_ && is_floating(reference.dtype());
    if (reference.rank() >= 2) is_one_list_ = is_one_list_ && reference.shape()[0] == 1;
    // A part inside a branch is an empty float32 for the samples that do not take it.
    if (reference.size() == 0) return;
    has_classes = has_classes || has_answers(reference);
    has_rows = has_rows || (reference.rank() > 0 && reference.shape().back() > 1);
    is_chance = is_chance && are_chances(reference);
    are_distributions_ = are_distributions_ && are_distributions(reference);
    if (is_chance) margin = std::min(margin, nearest_call(reference, reference).margin);
  });
  if (is_chance && std::isfinite(margin)) least_margin_ = margin;

  if (counts_answers(metric)) {
    uses_metric_ = has_classes;
    if (uses_metric_) rule_ = metric == LossMetric::Top1 ? Rule::Top1 : Rule::Accuracy;
  } else if (!is_relative_error(metric) && is_float_ && has_rows) {
    rule_ = metric == LossMetric::Cosine ? Rule::Cosine : Rule::Kl;
  } else if (metric != LossMetric::L2) {
    uses_metric_ = metric == LossMetric::Auto;
    if (is_float_) judge_by_variation(references);
    if (!is_float_ && selected_) rule_ = Rule::MatchedAnswers;
  }
}

void Judge::judge_by_variation(const References& references) {
  const auto in_floats = [&](const std::function<void(const Tensor&)>& visit) {
    references([&](const Tensor& reference) {
      visit((selected_ ? rows_of(reference) : reference).cast(DType::Float32));
    });
  };
  variation_.emplace(in_floats, selected_.has_value());
  if (variation_->exists()) rule_ = selected_ ? Rule::MatchedRows : Rule::Variation;
}

Tensor Judge::rows_of(const Tensor& items) const {
  if (items.size() == 0) return Tensor(items.dtype(), {0, 1});
  const int64_t count =
      items.rank() == 0 ? 1 : items.shape()[is_one_list_ && items.rank() >= 2 ? 1 : 0];
  return items.contiguous().reshape({count, items.size() / count});
}

// A confident classifier's probabilities hardly move, however wrong its logits, until an input
// comes near a boundary. Log-odds that shift by s move two probabilities by s·p·(1 − p) each, and
// the squares of those have a mean of s² / 6m over margins from 0 to m, the least that was seen.
double Judge::borderline_error(const Tensor& actual, const Tensor& reference) const {
  if (!least_margin_) return 0;
  const double shift = nearest_call(actual, reference).shift;
  return std::min(shift * shift / (6 * std::max(*least_margin_, 1.0)), 2.0);
}

LossTerm Judge::term(const Tensor& actual, const Tensor& reference, std::span<const int64_t> labels,
                     bool is_fitted) const {
  switch (rule_) {
    case Rule::Top1:
      return top1_term(actual, reference);
    case Rule::Accuracy:
      return accuracy_term(actual, reference, labels);
    case Rule::Cosine:
      return cosine_term(actual, reference);
    case Rule::Kl:
      return kl_term(actual, reference, are_distributions_);
    case Rule::MatchedAnswers:
      return matched_answers_term(selected_->keeps_layout() ? actual : rows_of(actual),
                                  selected_->keeps_layout() ? reference : rows_of(reference),
                                  *selected_);
    case Rule::MatchedRows:
      return matched_rows_term(rows_of(actual).cast(DType::Float32),
                               rows_of(reference).cast(DType::Float32), *variation_, is_fitted);
    case Rule::Difference:
    case Rule::Variation:
      break;
  }
  LossTerm term;
  if (rule_ == Rule::Difference) {
    term = difference_term(actual, reference);
  } else {
    const Tensor wanted = reference.cast(DType::Float32);
    const bool is_reshaped = actual.shape() != reference.shape();
    term = variation_->term(is_reshaped ? wanted : actual.cast(DType::Float32), wanted, is_fitted);
    if (is_reshaped) term.error = difference_term(actual, reference).error;
  }
  term.borderline_error = borderline_error(actual, reference);
  return term;
}

LossScale Judge::scale() const {
  if (rule_ == Rule::Cosine || rule_ == Rule::Kl) return LossScale::Amounts;
  const bool is_counted = !is_float_ || rule_ == Rule::Top1 || rule_ == Rule::Accuracy;
  return is_counted ? LossScale::Answers : LossScale::Squares;
}

std::string Judge::describe() const {
  switch (rule_) {
    case Rule::Difference:
      return is_float_ ? "the L2 error relative to its size" : "the share of elements that changed";
    case Rule::Top1:
      return "the share of top-1 answers that changed";
    case Rule::Accuracy:
      return "the drop in accuracy";
    case Rule::Cosine:
      return "1 less the cosine along its last axis";
    case Rule::Kl:
      return fmt::format("the KL divergence of its {} (1% is 0.01 nats)",
                         are_distributions_ ? "probabilities" : "softmax");
    case Rule::MatchedAnswers:
      return "the share of its items that have no match, in any order";
    case Rule::MatchedRows:
      return "matching its items in any order: their L2 error relative to what varies, and the "
             "share with no match";
    case Rule::Variation:
      break;
  }
  std::string text = "the L2 error relative to what varies between samples";
  if (variation_->has_row_offsets()) text += ", with each row's offset apart";
  if (std::isfinite(variation_->mask_limit()))
    text += fmt::format(", with values below {:.3g} as masks", variation_->mask_limit());
  return text;
}

}  // namespace assay
