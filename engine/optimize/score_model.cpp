// A Gaussian process over problems and algorithms. A run's merit is the sum of the problem's ease,
// which all algorithms share, the algorithm's own merit, and noise; so an algorithm that happened
// to meet hard problems is not blamed for them. Each part has terms that hold for all problems,
// for one objective, and for problems nearby, so what is learnt on one kind carries over to the
// next only as far as it should. No term tells one algorithm from another.

#include "assay/optimize/score_model.h"

#include <algorithm>
#include <array>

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

// Keeps the merit of a perfect score finite.
constexpr double kMeritOffset = 0.05;
// With no prior, every algorithm starts in the middle of the range.
constexpr double kNeutralScore = 0.5;

// Standard deviations, in merit. Around 100 passes, 0.14 is twice the passes. They were chosen on
// the problems of `assay-bench-selector --learning 0`, which no reported figure comes from.
struct Spreads {
  double everywhere;
  double objective;
  double batching;  ///< In full batches, or in mini-batches.
  double nearby;    ///< In size, shape, sparsity and condition number.
  double nearby_in_objective;
};
constexpr Spreads kEaseBeyondPrior{0, 0.08, 0, 0, 0.13};
constexpr Spreads kOwnBeyondPrior{0, 0.05, 0, 0, 0.05};
constexpr Spreads kUnknownEase{0.12, 0.05, 0.06, 0.14, 0.13};
constexpr Spreads kOwnByObjective{0.4, 0.45, 0.025, 0, 0.015};
constexpr Spreads kOwnByData{0.25, 0.25, 0.25, 0, 0.7};
constexpr double kProblemSpread = 0.07;  // Of one problem's ease, beyond those.
constexpr double kNoiseSpread = 0.045;   // Of one algorithm's merit on one problem.

// The one that makes the runs on the objective at hand most probable is used.
struct Hypothesis {
  bool starts_from_prior;
  Spreads ease;
  Spreads own;
  /// Multiplies the last two spreads. Problems from one source are far more alike than unrelated
  /// files with the same features.
  double scatter;
  double log_odds;  ///< Before any run.
};
constexpr std::array kHypotheses{
    // The prior is about right. It takes firm evidence to give that up, since every algorithm
    // must then be tried.
    Hypothesis{true, kEaseBeyondPrior, kOwnBeyondPrior, 0.8, 4},
    Hypothesis{true, kEaseBeyondPrior, kOwnBeyondPrior, 1.6, 4},
    // Anything may suit an objective, but it then suits most of its problems.
    Hypothesis{false, kUnknownEase, kOwnByObjective, 0.8, 0},
    Hypothesis{false, kUnknownEase, kOwnByObjective, 1.6, 0},
    // What suits a problem depends on its data as much as on its objective.
    Hypothesis{false, kUnknownEase, kOwnByData, 0.5, -8},
};

// For each algorithm. The cost of a choice grows with the cube of this.
constexpr size_t kMostNeighbours = 40;
// Fewer do if their relevance adds up to this, so that a change in what wins is soon seen.
constexpr double kEnoughEvidence = 16;
// Runs on other objectives only make up this many.
constexpr size_t kLeastNeighbours = 8;
// A run that has faded to less than this is dropped.
constexpr double kLeastWeight = 0.01;

struct Likeness {
  bool same_objective;
  bool same_batching;
  double nearness;  ///< From 0 to 1.
  bool same_problem;
};

bool share_objective(const ContextFeatures& a, const ContextFeatures& b) {
  return std::equal(a.begin(), a.begin() + kBatchingFeature, b.begin());
}

Likeness likeness_of(const ContextFeatures& a, const ContextFeatures& b) {
  double squared = 0;
  for (size_t i = kBatchingFeature + 1; i < a.size(); ++i) squared += (a[i] - b[i]) * (a[i] - b[i]);
  return {share_objective(a, b), a[kBatchingFeature] == b[kBatchingFeature], std::exp(-squared / 2),
          a == b};
}

constexpr Likeness kSameProblem{true, true, 1, true};

double squared_if(bool applies, double spread) { return applies ? spread * spread : 0; }

double covariance(const Spreads& spreads, const Likeness& like) {
  return squared_if(true, spreads.everywhere) + squared_if(like.same_objective, spreads.objective) +
         squared_if(like.same_batching, spreads.batching) +
         like.nearness * (squared_if(true, spreads.nearby) +
                          squared_if(like.same_objective, spreads.nearby_in_objective));
}

double ease_covariance(const Hypothesis& hypothesis, const Likeness& like) {
  return covariance(hypothesis.ease, like) +
         squared_if(like.same_problem, hypothesis.scatter * kProblemSpread);
}

struct Neighbour {
  const Observation* seen;
  double weight;  ///< 1 for a fresh run.
  double relevance;
  bool counts = false;
};

using RunsOfEach = PerAlgorithm<std::vector<Neighbour>>;

// The most relevant first. A run fades only as later ones on similar problems are seen, so other
// work erases nothing.
RunsOfEach ranked_runs(const std::deque<Observation>& observations, const ContextFeatures& features,
                       double forgetting) {
  RunsOfEach runs;
  double weight = 1;
  for (size_t i = observations.size(); i-- > 0 && weight >= kLeastWeight;) {
    const Observation& seen = observations[i];
    const double alike = std::exp(-squared_distance(seen.features, features) / 2);
    runs[index_of(seen.algorithm)].push_back({&seen, weight, alike * weight});
    weight *= 1 - forgetting * alike;
  }
  for (std::vector<Neighbour>& own : runs) {
    std::ranges::stable_sort(own, std::greater(), &Neighbour::relevance);
  }
  return runs;
}

void count_nearest(std::vector<Neighbour>& runs, const ContextFeatures& features) {
  Neighbour* nearest = nullptr;
  double least = HUGE_VAL;
  for (size_t i = 0; i < runs.size() && least > 0; ++i) {
    const double squared = squared_distance(runs[i].seen->features, features);
    if (squared >= least) continue;
    least = squared;
    nearest = &runs[i];
  }
  if (nearest != nullptr) nearest->counts = true;
}

// The runs that the model is fitted to. Those on other objectives come first.
std::vector<Neighbour> neighbours_of(RunsOfEach runs, const ContextFeatures& features) {
  std::vector<const Observation*> relevant;
  for (std::vector<Neighbour>& own : runs) {
    double evidence = 0;
    for (size_t i = 0; i < std::min(own.size(), kMostNeighbours) && evidence < kEnoughEvidence;
         ++i) {
      if (i >= kLeastNeighbours && !share_objective(own[i].seen->features, features)) break;
      own[i].counts = true;
      relevant.push_back(own[i].seen);
      evidence += own[i].relevance;
    }
  }
  // A run means little without its rivals' on the problems most like its own. Otherwise one that
  // was last tried on easy problems would outshine the leader's runs on hard ones.
  std::vector<Neighbour> neighbours;
  for (std::vector<Neighbour>& own : runs) {
    for (const Observation* seen : relevant) count_nearest(own, seen->features);
    std::ranges::copy_if(own, std::back_inserter(neighbours), &Neighbour::counts);
  }
  std::ranges::stable_partition(neighbours, [&](const Neighbour& each) {
    return !share_objective(each.seen->features, features);
  });
  return neighbours;
}

// Solves L x = `vector` in place, as far as `lower` has rows.
void substitute(const std::vector<Vector>& lower, Vector& vector) {
  for (size_t i = 0; i < lower.size(); ++i) {
    vector[i] = (vector[i] - dot(std::span(lower[i]).first(i), vector)) / lower[i][i];
  }
}

struct MeritFit {
  const Hypothesis* hypothesis;
  std::vector<Vector> lower{};  ///< The Cholesky factor of the covariance.
  Vector surprises{};           ///< Solved with it.
};

MeritFit fit_merits(const std::vector<Neighbour>& neighbours, const Hypothesis& hypothesis) {
  MeritFit fit{&hypothesis};
  for (const auto& [seen, weight, relevance, counts] : neighbours) {
    Vector row;
    row.reserve(fit.lower.size() + 1);
    for (const Neighbour& other : std::span(neighbours).first(fit.lower.size())) {
      const Likeness like = likeness_of(seen->features, other.seen->features);
      const bool same_algorithm = seen->algorithm == other.seen->algorithm;
      row.push_back(ease_covariance(hypothesis, like) +
                    (same_algorithm ? covariance(hypothesis.own, like) : 0));
    }
    substitute(fit.lower, row);
    // A faded run is a noisier one.
    const double noise =
        std::pow(hypothesis.scatter * std::hypot(kProblemSpread, kNoiseSpread), 2) / weight;
    const double variance = covariance(hypothesis.ease, kSameProblem) +
                            covariance(hypothesis.own, kSameProblem) + noise;
    row.push_back(std::sqrt(variance - dot(row, row)));
    fit.lower.push_back(std::move(row));
    fit.surprises.push_back(
        seen->merit - (hypothesis.starts_from_prior ? seen->prior_merit : merit_of(kNeutralScore)));
  }
  substitute(fit.lower, fit.surprises);
  return fit;
}

// Of the runs on this objective, given the others: a prior that fails on one may hold on the rest.
// Each row of the factor gives one run's probability, given those before it.
double log_probability(const MeritFit& fit, const std::vector<Neighbour>& neighbours,
                       const ContextFeatures& features) {
  double sum = fit.hypothesis->log_odds;
  for (size_t i = 0; i < neighbours.size(); ++i) {
    if (!share_objective(neighbours[i].seen->features, features)) continue;
    sum -= std::log(fit.lower[i][i]) + fit.surprises[i] * fit.surprises[i] / 2;
  }
  return sum;
}

PerAlgorithm<MeritEstimate> estimates_at(const ContextFeatures& features, const MeritFit& fit,
                                         const std::vector<Neighbour>& neighbours) {
  PerAlgorithm<MeritEstimate> estimates;
  Vector ease(neighbours.size());
  PerAlgorithm<Vector> own;
  own.fill(ease);
  for (size_t i = 0; i < neighbours.size(); ++i) {
    const auto& [seen, weight, relevance, counts] = neighbours[i];
    const Likeness like = likeness_of(seen->features, features);
    ease[i] = ease_covariance(*fit.hypothesis, like);
    own[index_of(seen->algorithm)][i] = covariance(fit.hypothesis->own, like);
    estimates[index_of(seen->algorithm)].evidence += relevance;
  }
  substitute(fit.lower, ease);
  const double share = 1.0 / own.size();
  Vector mean(neighbours.size());
  for (Vector& each : own) {
    substitute(fit.lower, each);
    add_scaled(share, each, mean);
  }
  PerAlgorithm<double> starts{};
  starts.fill(kNeutralScore);
  if (fit.hypothesis->starts_from_prior) starts = prior_scores(features);
  // Doubt about the problem's ease, or about all algorithms alike, is no reason to try one.
  const double lead_variance = (1 - share) * covariance(fit.hypothesis->own, kSameProblem);
  for (size_t i = 0; i < own.size(); ++i) {
    estimates[i].expected =
        merit_of(starts[i]) + dot(ease, fit.surprises) + dot(own[i], fit.surprises);
    add_scaled(-1, mean, own[i]);
    estimates[i].doubt = std::sqrt(std::max(lead_variance - dot(own[i], own[i]), 0.0));
  }
  return estimates;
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

double merit_of(double score) { return -std::log(1 + kMeritOffset - score); }

double score_of(double merit) { return std::clamp(1 + kMeritOffset - std::exp(-merit), 0.0, 1.0); }

std::vector<PerAlgorithm<MeritEstimate>> estimate_merits(
    const std::deque<Observation>& observations, std::span<const ContextFeatures> problems,
    bool use_prior, double forgetting) {
  const RunsOfEach runs = ranked_runs(observations, problems.front(), forgetting);
  PerAlgorithm<double> trials{};
  for (size_t i = 0; i < runs.size(); ++i) {
    for (const Neighbour& run : runs[i]) {
      if (share_objective(run.seen->features, problems.front())) trials[i] += run.weight;
    }
  }
  const std::vector<Neighbour> neighbours = neighbours_of(runs, problems.front());
  std::vector<MeritFit> fits;
  for (const Hypothesis& hypothesis : kHypotheses) {
    if (use_prior || !hypothesis.starts_from_prior)
      fits.push_back(fit_merits(neighbours, hypothesis));
  }
  const MeritFit& best = *std::ranges::max_element(fits, {}, [&](const MeritFit& fit) {
    return log_probability(fit, neighbours, problems.front());
  });
  std::vector<PerAlgorithm<MeritEstimate>> estimates;
  estimates.reserve(problems.size());
  for (const ContextFeatures& features : problems) {
    estimates.push_back(estimates_at(features, best, neighbours));
    for (size_t i = 0; i < trials.size(); ++i) estimates.back()[i].trials = trials[i];
  }
  return estimates;
}

}  // namespace assay::optimize
