#include "engine/precision/loss/loss_table.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "engine/core/transformed.h"

namespace assay {
namespace {

constexpr int kMostNewtonSteps = 60;
constexpr int kQuantileBisections = 16;
constexpr int kMostDoublings = 80;

// The chance that the bootstrapped ratio is at most `ratio`: that Σ g·(error − ratio·weight) ≤ 0.
double chance_below(std::span<const WeightedTerm> terms, double ratio) {
  const auto residual = [&](const WeightedTerm& term) { return term.error - ratio * term.weight; };
  const auto [lowest, highest] = std::ranges::minmax(terms, {}, residual);
  if (residual(highest) <= 0) return 1;
  if (residual(lowest) >= 0) return 0;

  // The cumulant generating function is −Σ count·log(1 − t·residual). Its slope rises between two
  // poles, and is 0 at the saddlepoint.
  double low = 1 / residual(lowest);
  double high = 1 / residual(highest);
  double point = 0;
  double curvature = 0;
  for (int step = 0; step < kMostNewtonSteps; ++step) {
    double slope = 0;
    curvature = 0;
    for (const WeightedTerm& term : terms) {
      const double tilted = residual(term) / (1 - point * residual(term));
      slope += term.count * tilted;
      curvature += term.count * tilted * tilted;
    }
    if (slope * slope < 1e-12 * curvature) break;
    (slope > 0 ? high : low) = point;
    point -= slope / curvature;
    if (point <= low || point >= high) point = (low + high) / 2;
  }
  double depth = 0;
  for (const WeightedTerm& term : terms) depth += term.count * std::log1p(-point * residual(term));
  const double root = std::copysign(std::sqrt(2 * std::max(depth, 0.0)), point);
  if (std::abs(root) < 1e-2) return 0.5;
  // Barndorff-Nielsen's r*.
  const double normal = root + std::log(point * std::sqrt(curvature) / root) / root;
  return std::erfc(-normal / std::numbers::sqrt2) / 2;
}

// Beyond any point of a Pareto tail of index 4/3, the mean is this many times that point. Heavier
// tails hardly have a mean, and a few samples cannot tell them apart.
constexpr double kMostTailFactor = 4;
// By the rule of three, what n samples never showed may have a share of 3 / n.
constexpr double kUnseenSamples = 3;
constexpr size_t kFewestPooledSamples = 64;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

LossTerm total_of(std::span<const LossTerm> terms) {
  LossTerm total;
  for (const LossTerm& term : terms) {
    total.error += term.error;
    total.weight += term.weight;
    total.borderline_error += term.borderline_error;
  }
  return total;
}

double loss_from(double error, double weight, LossScale scale) {
  if (error <= 0) return 0;
  const double ratio = error / weight;
  if (!std::isfinite(ratio)) return kUnbounded;
  return scale == LossScale::Squares ? std::sqrt(ratio) : ratio;
}

// How many times worse than the worst of these the next worse is likely to be, by Hill's estimate
// of their tail from the largest √n.
double tail_factor(std::vector<double> errors, double most) {
  const size_t count =
      std::min(errors.size() - 1, static_cast<size_t>(std::ceil(std::sqrt(errors.size()))));
  std::ranges::partial_sort(errors, errors.begin() + static_cast<int64_t>(count) + 1,
                            std::greater<>());
  if (count < 2 || errors[count] <= 0) return most;
  double excess = 0;
  for (size_t rank = 0; rank < count; ++rank) excess += std::log(errors[rank] / errors[count]);
  return std::min(std::exp(excess / static_cast<double>(count - 1)), most);
}

// One term for all the inputs that are worse than any of `seen`.
LossTerm unseen_term(std::span<const LossTerm> seen, LossScale scale, bool is_held_out) {
  const double reach = is_held_out ? 0.5 : 1;
  const LossTerm total = total_of(seen);
  const auto count = static_cast<double>(seen.size());
  const double least_step = scale == LossScale::Answers ? 1 : 0;
  // A loud sample's error is large for no fault of the plan's, and a quiet one's matters little.
  std::vector<double> errors = transformed(seen, [&](const LossTerm& term) {
    return (std::max(term.error, 0.0) + least_step) / std::max(term.weight, total.weight / count);
  });
  LossTerm worst = std::ranges::max(seen, {}, [&](const LossTerm& term) {
    return term.error - total.error / total.weight * term.weight;
  });
  worst.error = std::max(tail_factor(std::move(errors), reach * kMostTailFactor) *
                             (std::max(worst.error, 0.0) + least_step),
                         reach * total.borderline_error / count);
  if (scale == LossScale::Answers) worst.error = std::min(worst.error, worst.weight);
  return worst;
}

std::vector<double> sample_losses(const MeasuredLoss& loss) {
  std::vector<double> losses(loss.sample_count());
  for (const LossColumn& column : loss.columns) {
    for (size_t sample = 0; sample < losses.size(); ++sample)
      losses[sample] = std::max(losses[sample], column.value_of(sample));
  }
  return losses;
}

}  // namespace

double bootstrap_quantile(std::span<const WeightedTerm> terms, double probability) {
  double error = 0;
  double weight = 0;
  for (const WeightedTerm& term : terms) {
    error += term.count * term.error;
    weight += term.count * term.weight;
  }
  const double mean = error / weight;
  double variance = 0;
  for (const WeightedTerm& term : terms)
    variance += term.count * std::pow((term.error - mean * term.weight) / weight, 2);
  if (variance == 0) return mean;

  const bool is_upper = probability > 0.5;
  const auto is_past = [&](double ratio) {
    return (chance_below(terms, ratio) >= probability) == is_upper;
  };
  double near = mean;
  double far = mean + (is_upper ? 1 : -1) * std::sqrt(variance);
  for (int doubling = 0; !is_past(far); ++doubling) {
    if (doubling == kMostDoublings) return (far - mean) * std::numeric_limits<double>::infinity();
    near = far;
    far += far - mean;
  }
  for (int step = 0; step < kQuantileBisections; ++step) {
    const double middle = (near + far) / 2;
    (is_past(middle) ? far : near) = middle;
  }
  return far;
}

double LossColumn::value() const {
  const LossTerm total = total_of(terms);
  return loss_from(total.error, total.weight, scale);
}

double LossColumn::value_of(size_t sample) const {
  const LossTerm& term = terms[sample];
  return loss_from(term.error, std::min(term.weight, term.size), scale);
}

double LossColumn::error() const {
  // What the bound will charge for a borderline input ranks nodes far more steadily than the errors
  // of confident ones do.
  const LossTerm total = total_of(terms);
  const double borderline = kUnseenSamples * total.borderline_error /
                            static_cast<double>(std::max<size_t>(terms.size(), 1));
  return std::pow(loss_from(total.error + borderline, total.weight, scale),
                  scale == LossScale::Amounts ? 1 : 2);
}

LossEstimate LossColumn::estimate(double repeats) const {
  const double loss = value();
  if (std::isinf(loss)) return {loss, loss, loss};
  std::vector<WeightedTerm> draws;
  std::vector<LossTerm> seen;
  for (const LossTerm& term : terms) {
    if (term.weight == 0 && term.error == 0) continue;
    seen.push_back(term);
    draws.push_back({term.error, term.weight, repeats});
  }
  const LossTerm total = total_of(seen);
  // Seeing no answer change does not prove that none will.
  const bool is_counted = scale == LossScale::Answers;
  if (total.weight == 0 || (!is_counted && total.error + total.borderline_error == 0)) return {};
  if (repeats * static_cast<double>(seen.size()) < kFewestBoundedSamples)
    return {loss, is_counted ? 1 : kUnbounded, 0};
  const double lower = bootstrap_quantile(draws, 1 - kConfidence);
  const LossTerm unseen = unseen_term(seen, scale, is_held_out);
  draws.push_back({unseen.error, unseen.weight, 1});
  // An answer that clipping changes is one like any other.
  const double upper = bootstrap_quantile(draws, kConfidence) * (is_counted ? 1 : 1 + clipping);
  return {loss, std::max(loss, loss_from(upper, 1, scale)),
          std::min(loss, loss_from(lower, 1, scale))};
}

LossEstimate worst_loss(std::span<const LossEstimate> losses) {
  LossEstimate worst;
  for (const LossEstimate& loss : losses) {
    worst = {std::max(worst.value, loss.value), std::max(worst.upper_bound, loss.upper_bound),
             std::max(worst.lower_bound, loss.lower_bound)};
  }
  return worst;
}

void MeasuredLoss::estimate(double repeats) {
  parts = transformed(columns, [&](const LossColumn& column) { return column.estimate(repeats); });
  errors = transformed(error_columns, &LossColumn::error);
  loss = worst_loss(parts);
}

size_t second_bound_samples(size_t search, size_t held_out) {
  return search + held_out < kFewestPooledSamples ? search : search + held_out;
}

LanguageSums& LanguageSums::operator+=(const LanguageSums& other) {
  tokens += other.tokens;
  agreeing += other.agreeing;
  predicted += other.predicted;
  nats += other.nats;
  fp32_nats += other.fp32_nats;
  return *this;
}

std::optional<double> LanguageSums::perplexity() const {
  if (predicted == 0) return std::nullopt;
  return std::isnan(nats) ? std::numeric_limits<double>::infinity() : std::exp(nats / predicted);
}

std::optional<double> LanguageSums::fp32_perplexity() const {
  return predicted == 0 ? std::nullopt : std::optional(std::exp(fp32_nats / predicted));
}

MeasuredLoss with_second_bound(MeasuredLoss held_out, const MeasuredLoss& search) {
  const size_t count = second_bound_samples(search.sample_count(), held_out.sample_count());
  for (size_t part = 0; part < held_out.parts.size(); ++part) {
    LossColumn more = search.columns[part];
    std::ranges::copy(held_out.columns[part].terms, std::back_inserter(more.terms));
    more.terms.resize(count);
    double& bound = held_out.parts[part].upper_bound;
    bound = std::max(bound, more.estimate().upper_bound);
  }
  held_out.loss = worst_loss(held_out.parts);
  return held_out;
}

LossTail tail_of(const MeasuredLoss& held_out, const MeasuredLoss& search) {
  if (held_out.columns.empty()) return {0, 0};
  const std::vector<double> losses = sample_losses(held_out);
  // With one answer for each input, the largest loss is everything, and only its share says much.
  const auto has_one_answer = [](const LossColumn& column) {
    return column.scale == LossScale::Answers &&
           std::ranges::all_of(column.terms, [](const LossTerm& term) { return term.weight <= 1; });
  };
  if (std::ranges::all_of(held_out.columns, has_one_answer)) {
    LossColumn changed{{}, LossScale::Answers};
    for (const double loss : losses) changed.terms.push_back({loss, 1});
    return {changed.estimate().upper_bound, 0};
  }
  double worst = std::ranges::max(losses);
  for (const double loss : sample_losses(search)) worst = std::max(worst, loss);
  // Wilks's tolerance limit: were the share any larger, one of the samples would have been in it.
  return {1 - std::pow(1 - kConfidence, 1 / static_cast<double>(losses.size())), worst};
}

}  // namespace assay
