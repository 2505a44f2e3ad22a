#include "assay/precision/loss/loss_table.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace assay {
namespace {

// Two, widened for few samples by a series for Student's t.
double standard_errors_for(double samples) {
  const double inverse = 1 / std::max(samples - 1, 1.0);
  return samples > 1 ? 2 * (1 + inverse * (1.2 + inverse * (1.4 + 2 * inverse))) : 2;
}

}  // namespace

LossEstimate LossColumn::estimate() const {
  LossTerm total;
  bool any_error = false;
  for (const LossTerm& term : terms) {
    total.error += term.error;
    total.weight += term.weight;
    any_error = any_error || term.error != 0;
  }
  if (!any_error) return {};
  const double ratio = total.error / total.weight;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (!std::isfinite(ratio)) return {kInfinity, kInfinity, kInfinity};

  // The standard error of a ratio of sums. One sample has no spread, so it doubts itself in full.
  double residuals = 0;
  for (const LossTerm& term : terms) residuals += std::pow(term.error - ratio * term.weight, 2);
  const auto count = static_cast<double>(std::ranges::count_if(
      terms, [](const LossTerm& term) { return term.weight != 0 || term.error != 0; }));
  const double standard_error =
      count > 1 ? std::sqrt(residuals * count / (count - 1)) / total.weight : ratio;
  const auto as_loss = [&](double share) {
    return squared ? std::sqrt(std::max(share, 0.0)) : std::max(share, 0.0);
  };
  return {as_loss(ratio), as_loss(ratio + standard_errors_for(count) * standard_error),
          as_loss(ratio - standard_errors_for(count) * standard_error), 0, count};
}

LossEstimate worst_loss(std::span<const LossEstimate> losses) {
  LossEstimate worst;
  for (const LossEstimate& loss : losses) {
    worst = {std::max(worst.value, loss.value), std::max(worst.upper_bound, loss.upper_bound),
             std::max(worst.lower_bound, loss.lower_bound), std::max(worst.unseen, loss.unseen),
             std::max(worst.samples, loss.samples)};
  }
  return worst;
}

}  // namespace assay
