#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "engine/precision/loss/loss_table.h"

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

}  // namespace assay
