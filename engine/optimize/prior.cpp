#include <cmath>
#include <vector>

#include "assay/optimize/score_model.h"

namespace assay::optimize {
namespace {

struct PriorRow {
  int64_t size;
  double condition_number;
  bool condition_converged;
  double sparsity;
  ProblemTraits traits;
  PerAlgorithm<double> scores;
};

constexpr PriorRow kPriorRows[] = {
#include "engine/optimize/prior_table.inc"
};

// Weights fall with the eighth power of the distance beyond this one. The heavy tail gives a
// problem unlike any in the table the average of many, not the luck of the nearest.
constexpr double kPriorReach = 0.8;

std::vector<ContextFeatures> features_of_prior() {
  std::vector<ContextFeatures> features;
  for (const PriorRow& row : kPriorRows) {
    features.push_back(features_of({{.size = row.size,
                                     .condition_number = row.condition_number,
                                     .sparsity = row.sparsity,
                                     .condition_converged = row.condition_converged},
                                    row.traits}));
  }
  return features;
}

}  // namespace

PerAlgorithm<double> prior_scores(const ContextFeatures& features) {
  static const std::vector<ContextFeatures> known = features_of_prior();
  PerAlgorithm<double> scores{};
  double total = 0;
  for (size_t row = 0; row < known.size(); ++row) {
    const double remoteness = kPriorReach * kPriorReach + squared_distance(features, known[row]);
    const double weight = 1 / (remoteness * remoteness * remoteness * remoteness);
    total += weight;
    for (size_t i = 0; i < scores.size(); ++i) scores[i] += weight * kPriorRows[row].scores[i];
  }
  for (double& score : scores) score /= total;
  return scores;
}

}  // namespace assay::optimize
