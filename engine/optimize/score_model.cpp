#include "assay/optimize/score_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "engine/core/transformed.h"
#include "engine/optimize/vectors.h"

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

ContextFeatures features_of_row(const PriorRow& row) {
  return features_of({{.size = row.size,
                       .condition_number = row.condition_number,
                       .sparsity = row.sparsity,
                       .condition_converged = row.condition_converged},
                      row.traits});
}

// Standard deviations of the parts of a score. At the default budget, 0.075 is twice the passes.
constexpr double kSharedSpread = 0.05;   // of the difficulty of similar problems
constexpr double kProblemSpread = 0.07;  // of one problem's difficulty beyond that
constexpr double kOwnSpread = 0.06;      // of an algorithm's merit on similar problems
constexpr double kLuckSpread = 0.02;     // of its merit on one problem beyond that
constexpr double kNoiseSpread = 0.03;    // between runs on problems that look the same

// Problems from one generator differ far less than unrelated files do, so the spreads of the
// problem, luck and noise are multiplied by whichever of these makes the scores seen more likely.
constexpr std::array kScatters{1.0, 0.4};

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

double covariance(const Observation& a, const Observation& b, double age_apart, double scatter) {
  const double squared = squared_distance(a.features, b.features);
  const bool same_algorithm = a.algorithm == b.algorithm;
  double sum = lasting_covariance(same_algorithm);
  if (squared == 0) {
    sum += scatter * scatter *
           (kProblemSpread * kProblemSpread + (same_algorithm ? kLuckSpread * kLuckSpread : 0));
  }
  return sum * std::exp(-squared / 2 - std::abs(age_apart));
}

// Solves L x = `vector` in place, as far as `lower` has rows.
void substitute(const std::vector<Vector>& lower, Vector& vector) {
  for (size_t i = 0; i < lower.size(); ++i) {
    vector[i] = (vector[i] - dot(std::span(lower[i]).first(i), vector)) / lower[i][i];
  }
}

struct ScoreFit {
  double scatter = 1;
  std::vector<Vector> lower{};  ///< The Cholesky factor of the covariance.
  Vector surprises{};           ///< Solved with it.
  double log_likelihood = 0;
};

ScoreFit fit_scores(const std::vector<Neighbour>& neighbours, double scatter) {
  ScoreFit fit{scatter};
  for (const Neighbour& a : neighbours) {
    Vector row;
    row.reserve(fit.lower.size() + 1);
    for (const Neighbour& b : std::span(neighbours).first(fit.lower.size())) {
      row.push_back(covariance(*a.seen, *b.seen, a.age - b.age, scatter));
    }
    substitute(fit.lower, row);
    const double variance =
        covariance(*a.seen, *a.seen, 0, scatter) + std::pow(scatter * kNoiseSpread, 2);
    row.push_back(std::sqrt(variance - dot(row, row)));
    fit.log_likelihood -= std::log(row.back());
    fit.lower.push_back(std::move(row));
    fit.surprises.push_back(a.seen->surprise);
  }
  substitute(fit.lower, fit.surprises);
  fit.log_likelihood -= dot(fit.surprises, fit.surprises) / 2;
  return fit;
}

}  // namespace

PerAlgorithm<double> prior_scores(const ContextFeatures& features) {
  static const std::vector<ContextFeatures> known = transformed(kPriorRows, features_of_row);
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

PerAlgorithm<ScoreCorrection> correct_scores(const std::deque<Observation>& observations,
                                             const ContextFeatures& features) {
  const std::vector<Neighbour> neighbours = neighbours_of(observations, features);
  std::array<ScoreFit, kScatters.size()> fits;
  std::ranges::transform(kScatters, fits.begin(),
                         [&](double each) { return fit_scores(neighbours, each); });
  const ScoreFit& fit = *std::ranges::max_element(fits, {}, &ScoreFit::log_likelihood);

  PerAlgorithm<ScoreCorrection> corrections;
  for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
    ScoreCorrection& correction = corrections[index_of(algorithm)];
    Vector whole;
    Vector lasting;
    for (const auto& [seen, age, relevance] : neighbours) {
      whole.push_back(covariance(*seen, {algorithm, features}, age, fit.scatter));
      lasting.push_back(relevance * lasting_covariance(seen->algorithm == algorithm));
      if (seen->algorithm == algorithm) correction.evidence += relevance;
    }
    substitute(fit.lower, whole);
    substitute(fit.lower, lasting);
    correction.shift = dot(whole, fit.surprises);
    correction.doubt = std::sqrt(std::max(lasting_covariance(true) - dot(lasting, lasting), 0.0));
  }
  return corrections;
}

}  // namespace assay::optimize
