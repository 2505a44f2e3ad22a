#include "engine/precision/loss/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/precision/loss/output_loss.h"
#include "engine/precision/loss/variation.h"

namespace assay {
namespace {

// A row is another item if it is further off than half the spread between items.
constexpr double kMatchedVarianceShare = 0.25;
// A row is looked for this near to its own place, so that long lists take linear time.
constexpr int64_t kMatchWindow = 512;

// Each item, with the number of its list in front where there are several.
std::vector<Ints> sorted_items(const Tensor& tensor, const Selected& selected) {
  std::vector<Ints> items;
  if (tensor.size() == 0) return items;
  Tensor rows = selected.is_by_column && tensor.rank() == 2 ? tensor.transpose({1, 0}) : tensor;
  const bool has_lists = selected.axis && tensor.rank() > 0;
  if (has_lists) {
    std::vector<int> order(tensor.rank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[(*selected.axis + tensor.rank()) % tensor.rank()], order.back());
    rows = tensor.transpose(order);
  }
  const Ints all = rows.to_vector<int64_t>();
  const int64_t length = rows.rank() == 0 ? 1 : rows.shape().back();
  for (int64_t at = 0; at < std::ssize(all); at += has_lists ? 1 : length) {
    items.push_back(has_lists ? Ints{at / length, all[at]}
                              : Ints(all.begin() + at, all.begin() + at + length));
  }
  std::ranges::sort(items);
  return items;
}

double squared_distance(std::span<const float> one, std::span<const float> other) {
  double sum = 0;
  for (size_t i = 0; i < one.size(); ++i) {
    if (one[i] != other[i]) sum += std::pow(double{one[i]} - other[i], 2);
  }
  return sum;
}

// How many of the integer items have no equal on the other side, and how many there are. Unless
// `selected` keeps its layout, the tensors have a row for each item, as they do below.
LossTerm matched_answers_term(const Tensor& actual, const Tensor& reference,
                              const Selected& selected) {
  const std::vector<Ints> got = sorted_items(actual, selected);
  const std::vector<Ints> wanted = sorted_items(reference, selected);
  std::vector<Ints> shared;
  std::ranges::set_intersection(got, wanted, std::back_inserter(shared));
  const auto count = static_cast<double>(std::max(got.size(), wanted.size()));
  return {count - static_cast<double>(shared.size()), count};
}

// Pairs each of the reference's rows with the nearest that is left, and judges the pairs by
// `variation`. The share of rows that find none counts as a relative error of that size.
LossTerm matched_rows_term(const Tensor& actual, const Tensor& reference,
                           const Variation& variation, bool is_fitted) {
  const int64_t got = actual.shape()[0];
  const int64_t wanted = reference.shape()[0];
  const int64_t length = (wanted > 0 ? reference : actual).shape()[1];
  const auto row = [&](const Tensor& rows, int64_t index) {
    return rows.values<float>().subspan(index * length, length);
  };
  const double row_variance = variation.variance() * static_cast<double>(length);
  Tensor paired = reference.clone();
  std::vector<bool> is_taken(got);
  int64_t pairs = 0;
  for (int64_t own = 0; own < wanted && actual.shape()[1] == length; ++own) {
    std::optional<int64_t> nearest;
    double least = kMatchedVarianceShare * row_variance;
    const int64_t end = std::min(own + kMatchWindow, got);
    for (int64_t other = std::max<int64_t>(own - kMatchWindow, 0); other < end; ++other) {
      if (is_taken[other]) continue;
      if (const double gap = squared_distance(row(actual, other), row(reference, own));
          gap < least) {
        least = gap;
        nearest = other;
      }
    }
    if (!nearest) continue;
    is_taken[*nearest] = true;
    std::ranges::copy(row(actual, *nearest), paired.data<float>() + own * length);
    ++pairs;
  }
  LossTerm term = variation.term(paired, reference, is_fitted);
  const auto count = static_cast<double>(std::max(got, wanted));
  const double size = std::max(term.weight, row_variance);
  if (count > 0) term.error += std::pow(1 - static_cast<double>(pairs) / count, 2) * size;
  // The next input may gain or lose an item, though no sample did.
  term.borderline_error = size / std::pow(static_cast<double>(wanted + 1), 2);
  return term;
}

// What a picture's colours share is its brightness, which is no mere offset.
constexpr int64_t kColours = 3;
// Neighbouring channels often move together, so an offset that they share must be most of all.
constexpr double kChannelOffsetShare = 0.25;

template <class Change>
References changed(const References& references, const Change& change) {
  return [&references, change](const std::function<void(const Tensor&)>& visit) {
    references([&](const Tensor& reference) { visit(change(reference)); });
  };
}

}  // namespace

Judge::Survey::Survey(const References& references) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  references([&](const Tensor& reference) {
    is_float = is_float && is_floating(reference.dtype());
    if (reference.rank() >= 2) is_one_list = is_one_list && reference.shape()[0] == 1;
    has_one_shape =
        has_one_shape && reference.size() > 0 && (!first || first->shape() == reference.shape());
    // A part inside a branch is an empty float32 for the samples that do not take it.
    if (reference.size() == 0) return;
    if (!first) first = reference;
    has_classes = has_classes || has_answers(reference);
    has_rows = has_rows || (reference.rank() > 0 && reference.shape().back() > 1);
    has_channels = has_channels && reference.rank() >= 4 && reference.shape()[1] > 1 &&
                   reference.shape()[1] != kColours;
    are_probabilities = are_probabilities && lie_from_0_to_1(reference);
    are_distributions = are_distributions && are_probabilities && rows_add_up_to_one(reference);
    if (are_probabilities)
      least_margin = std::min(least_margin, nearest_call(reference, reference).margin);
    const auto [own_low, own_high] = extremes_of(reference);
    low = std::min(low, own_low);
    high = std::max(high, own_high);
    spread = high - low;
  });
}

Judge::Judge(LossMetric metric, const ValueKind& kind, const References& references)
    : kind_(kind), seen_(references) {
  // The softmax of a hidden state means nothing.
  if (metric == LossMetric::Kl && kind.is_beside_logits) metric = LossMetric::Auto;
  // Probabilities that add up along another axis, or along none, would pass for logits that never
  // differ.
  const bool suits_kl = seen_.are_distributions || !(seen_.are_probabilities && kind.is_squashed);
  if (kind.selected && kind.may_change && !seen_.first) {
    rule_ = Rule::Blind;
  } else if (counts_answers(metric)) {
    uses_metric_ = seen_.has_classes;
    if (uses_metric_) rule_ = metric == LossMetric::Top1 ? Rule::Top1 : Rule::Accuracy;
  } else if (metric == LossMetric::Cosine && seen_.is_float && seen_.has_rows) {
    rule_ = Rule::Cosine;
  } else if (metric == LossMetric::Kl && seen_.is_float && seen_.has_rows && suits_kl) {
    rule_ = Rule::Kl;
  } else if (metric != LossMetric::L2) {
    uses_metric_ = metric == LossMetric::Auto;
    if (!judge_by_matching(references) && seen_.is_float) judge_by_variation(references);
  }
  seen_.first.reset();
}

bool Judge::judge_by_matching(const References& references) {
  if (!kind_.selected || !seen_.first) return false;
  if (seen_.is_float) {
    // So many single numbers are sorted scores, or a vector that a selection merely picked.
    if (seen_.has_one_shape && rows_of(*seen_.first).shape()[1] == 1) return false;
    variation_.emplace(
        changed(references,
                [&](const Tensor& items) { return rows_of(items).cast(DType::Float32); }),
        /*are_items=*/true);
    if (!variation_->exists()) return false;
  }
  // If every sample has the same items, as after a full sort, their order is all that it says.
  bool differs = false;
  references([&](const Tensor& reference) {
    differs = differs || matched_term(*seen_.first, reference, true).error > 0;
  });
  if (differs) rule_ = seen_.is_float ? Rule::MatchedRows : Rule::MatchedAnswers;
  return differs;
}

void Judge::judge_by_variation(const References& references) {
  variation_.emplace(references, /*are_items=*/false);
  if (!variation_->exists()) return;
  rule_ = Rule::Variation;
  if (!seen_.has_channels) return;
  Variation by_pixel(changed(references, with_channels_last), /*are_items=*/false);
  rows_are_channels_ =
      by_pixel.offset_share() < std::min(kChannelOffsetShare, variation_->offset_share());
  if (rows_are_channels_) variation_ = std::move(by_pixel);
}

Tensor Judge::rows_of(const Tensor& items) const {
  if (items.size() == 0) return Tensor(items.dtype(), {0, 1});
  const int64_t count =
      items.rank() == 0 ? 1 : items.shape()[seen_.is_one_list && items.rank() >= 2 ? 1 : 0];
  return items.contiguous().reshape({count, items.size() / count});
}

LossTerm Judge::matched_term(const Tensor& actual, const Tensor& reference, bool is_fitted) const {
  if (seen_.is_float) {
    return matched_rows_term(rows_of(actual).cast(DType::Float32),
                             rows_of(reference).cast(DType::Float32), *variation_, is_fitted);
  }
  const Selected& selected = *kind_.selected;
  return selected.keeps_layout()
             ? matched_answers_term(actual, reference, selected)
             : matched_answers_term(rows_of(actual), rows_of(reference), selected);
}

LossTerm Judge::variation_term(const Tensor& actual, const Tensor& reference,
                               bool is_fitted) const {
  const bool is_reshaped = actual.shape() != reference.shape();
  const Tensor& got = is_reshaped ? reference : actual;
  LossTerm term = rows_are_channels_ ? variation_->term(with_channels_last(got),
                                                        with_channels_last(reference), is_fitted)
                                     : variation_->term(got, reference, is_fitted);
  if (is_reshaped) term.error = difference_term(actual, reference).error;
  return term;
}

double Judge::borderline_error(const Tensor& actual, const Tensor& reference) const {
  // That no step was seen says little of the next input, in which one element may take one.
  if (kind_.is_stepped) return seen_.spread > 0 ? seen_.spread * seen_.spread : 1;
  if (!seen_.are_probabilities || !(kind_.is_squashed || seen_.are_distributions)) return 0;
  // A confident classifier's probabilities hardly move, however wrong its logits, until an input
  // comes near a boundary. Log-odds that shift by s move two probabilities by s·p·(1 − p) each, and
  // the squares of those have a mean of s² / 6m over margins from 0 to m, the least that was seen.
  const double shift = nearest_call(actual, reference).shift;
  return std::min(shift * shift / (6 * std::max(seen_.least_margin, 1.0)), 2.0);
}

LossTerm Judge::term(const Tensor& actual, const Tensor& reference, std::span<const int64_t> labels,
                     bool is_fitted) const {
  LossTerm term;
  switch (rule_) {
    case Rule::Blind:
      return {1, 1};
    case Rule::Top1:
      return top1_term(actual, reference);
    case Rule::Accuracy:
      return accuracy_term(actual, reference, labels);
    case Rule::MatchedAnswers:
    case Rule::MatchedRows:
      return matched_term(actual, reference, is_fitted);
    case Rule::Cosine:
    case Rule::Kl:
      term = rule_ == Rule::Kl ? kl_term(actual, reference, seen_.are_distributions)
                               : cosine_term(actual, reference);
      term.borderline_error = kind_.is_stepped ? 1 : 0;
      return term;
    case Rule::Difference:
      term = difference_term(actual, reference);
      break;
    case Rule::Variation:
      term = variation_term(actual, reference, is_fitted);
      break;
  }
  if (seen_.is_float) term.borderline_error = borderline_error(actual, reference);
  return term;
}

LossScale Judge::scale() const {
  if (rule_ == Rule::Cosine || rule_ == Rule::Kl || rule_ == Rule::Blind) return LossScale::Amounts;
  if (seen_.is_float && rule_ != Rule::Top1 && rule_ != Rule::Accuracy) return LossScale::Squares;
  // Answers that no layer bears on need no proof.
  return kind_.may_change ? LossScale::Answers : LossScale::Amounts;
}

std::string Judge::describe() const {
  switch (rule_) {
    case Rule::Blind:
      return "taken as everything, since it is empty in every search sample";
    case Rule::Difference:
      return seen_.is_float ? "the L2 error relative to its size"
                            : "the share of elements that changed";
    case Rule::Top1:
      return "the share of top-1 answers that changed";
    case Rule::Accuracy:
      return "the drop in accuracy";
    case Rule::Cosine:
      return "1 less the cosine along its last axis";
    case Rule::Kl:
      return fmt::format("the KL divergence of its {} (1% is 0.01 nats)",
                         seen_.are_distributions ? "probabilities" : "softmax");
    case Rule::MatchedAnswers:
      return "the share of its items that have no match, in any order";
    case Rule::MatchedRows:
      return "found by matching its items in any order: their L2 error relative to what varies, "
             "and the share with no match";
    case Rule::Variation:
      break;
  }
  std::string text = "the L2 error relative to what varies between samples";
  if (variation_->offset_share() < 1)
    text += fmt::format(", with each {}'s offset apart", rows_are_channels_ ? "pixel" : "row");
  if (std::isfinite(variation_->mask_limit()))
    text += fmt::format(", with values below {:.3g} as masks", variation_->mask_limit());
  return text;
}

}  // namespace assay
