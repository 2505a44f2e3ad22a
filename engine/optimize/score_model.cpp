#include "assay/optimize/score_model.h"

#include <algorithm>

#include "assay/optimize/vectors.h"

namespace assay::optimize {
namespace {

// Standard deviations of the parts of a score. At the default budget, 0.075 is twice the passes.
constexpr double kSharedSpread = 0.05;   // of the difficulty of similar problems
constexpr double kProblemSpread = 0.07;  // of one problem's difficulty beyond that
constexpr double kOwnSpread = 0.045;     // of an algorithm's merit on similar problems
constexpr double kLuckSpread = 0.02;     // of its merit on one problem beyond that
constexpr double kNoiseSpread = 0.03;    // between runs on problems that look the same

// This many later runs on similar problems weaken one by a factor of e.
constexpr double kMemoryRuns = 300;
// For each algorithm. The cost of a choice grows with the cube of this.
constexpr size_t kMostNeighbours = 16;
constexpr double kLeastRelevance = 0.01;

struct Neighbour {
  const Observation* seen;
  double age;  ///< In memories.
  double relevance;
};

double similarity(double squared) { return std::exp(-squared / 2); }

std::vector<Neighbour> neighbours_of(const std::deque<Observation>& observations,
                                     const ContextFeatures& features) {
  PerAlgorithm<std::vector<Neighbour>> candidates;
  double age = 0;
  for (size_t i = observations.size(); i-- > 0;) {
    const Observation& seen = observations[i];
    const double alike = similarity(squared_distance(seen.features, features));
    const double relevance = alike * std::exp(-age);
    if (relevance > kLeastRelevance) {
      candidates[index_of(seen.algorithm)].push_back({&seen, age, relevance});
    }
    age += alike / kMemoryRuns;
  }
  std::vector<Neighbour> neighbours;
  for (std::vector<Neighbour>& own : candidates) {
    const auto last = own.begin() + std::min(own.size(), kMostNeighbours);
    std::ranges::partial_sort(own, last, std::greater(), &Neighbour::relevance);
    neighbours.insert(neighbours.end(), own.begin(), last);
  }
  return neighbours;
}

// The part that carries over from one problem to a similar one.
double lasting_covariance(bool same_algorithm) {
  return kSharedSpread * kSharedSpread + (same_algorithm ? kOwnSpread * kOwnSpread : 0);
}

double covariance(const Observation& a, const Observation& b, double age_apart) {
  const double squared = squared_distance(a.features, b.features);
  const bool same_algorithm = a.algorithm == b.algorithm;
  double sum = similarity(squared) * lasting_covariance(same_algorithm);
  if (squared == 0) {
    sum += kProblemSpread * kProblemSpread + (same_algorithm ? kLuckSpread * kLuckSpread : 0);
  }
  return sum * std::exp(-std::abs(age_apart));
}

// Solves L x = `vector` in place, as far as `lower` has rows.
void substitute(const std::vector<Vector>& lower, Vector& vector) {
  for (size_t i = 0; i < lower.size(); ++i) {
    vector[i] = (vector[i] - dot(std::span(lower[i]).first(i), vector)) / lower[i][i];
  }
}

std::vector<Vector> cholesky_of_covariance(const std::vector<Neighbour>& neighbours) {
  std::vector<Vector> lower;
  for (const Neighbour& a : neighbours) {
    Vector row;
    for (const Neighbour& b : std::span(neighbours).first(lower.size())) {
      row.push_back(covariance(*a.seen, *b.seen, a.age - b.age));
    }
    substitute(lower, row);
    const double variance = covariance(*a.seen, *a.seen, 0) + kNoiseSpread * kNoiseSpread;
    row.push_back(std::sqrt(variance - dot(row, row)));
    lower.push_back(std::move(row));
  }
  return lower;
}

}  // namespace

PerAlgorithm<ScoreCorrection> correct_scores(const std::deque<Observation>& observations,
                                             const ContextFeatures& features) {
  const std::vector<Neighbour> neighbours = neighbours_of(observations, features);
  const std::vector<Vector> lower = cholesky_of_covariance(neighbours);
  Vector surprises;
  for (const Neighbour& neighbour : neighbours) surprises.push_back(neighbour.seen->surprise);
  substitute(lower, surprises);

  PerAlgorithm<ScoreCorrection> corrections;
  for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
    ScoreCorrection& correction = corrections[index_of(algorithm)];
    Vector whole;
    Vector lasting;
    for (const auto& [seen, age, relevance] : neighbours) {
      whole.push_back(covariance(*seen, {algorithm, features}, age));
      lasting.push_back(relevance * lasting_covariance(seen->algorithm == algorithm));
      if (seen->algorithm == algorithm) correction.evidence += relevance;
    }
    substitute(lower, whole);
    substitute(lower, lasting);
    correction.shift = dot(whole, surprises);
    correction.doubt = std::sqrt(std::max(lasting_covariance(true) - dot(lasting, lasting), 0.0));
  }
  return corrections;
}

}  // namespace assay::optimize
