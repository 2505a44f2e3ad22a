#include "assay/analysis/lanczos.h"

#include <cmath>
#include <numeric>
#include <random>

#include "assay/analysis/bidiagonal.h"
#include "assay/analysis/inverse_factor.h"

namespace assay {
namespace {

// By default the iteration may visit this many elements of the matrix and its vectors.
constexpr double kDefaultElementVisits = 1e10;
constexpr int64_t kFewestDefaultPasses = 100;
constexpr int64_t kMostDefaultPasses = 200000;

// The iteration stops when no singular value can lie more than this share outside its ends...
constexpr double kCertainWithin = 0.005;
// ...unless the random start has less than this share of its usual weight on that value, which
// happens about once in a thousand.
constexpr double kUnluckyWeight = 1e-6;

// When passes run out first, the estimate has converged if it grew by less than kSettledGrowth
// since kSettledSince of them. Its square's error falls as 1 / passes², so it is then as close.
constexpr double kSettledSince = 0.7;
constexpr double kSettledGrowth = 0.1;
constexpr int64_t kFewestPassesToSettle = 100;

// A factor is tried after this many passes, by when the largest singular value is known.
constexpr int64_t kPassesBeforeFactoring = 512;
// A factor is believed if its errors are less than this share of the eigenvalue that it gives.
constexpr double kMostFactorError = 0.02;

class LanczosProcess {
 public:
  LanczosProcess(const LinearMap& matrix, uint64_t seed)
      : matrix_(matrix), left_(matrix.rows()), right_(matrix.columns()) {
    std::mt19937_64 random(seed);
    for (double& value : right_) value = std::ldexp(static_cast<double>(random()), -63) - 1;
    right_length_ =
        std::sqrt(std::inner_product(right_.begin(), right_.end(), right_.begin(), 0.0));
  }

  // Steps until `passes` are done or `is_known` says so of the bidiagonal, and tells whether it
  // did.
  template <class Predicate, class Report>
  bool run(int64_t passes, const Predicate& is_known, const Report& before_step) {
    while (bidiagonal().order() < passes) {
      // Looking costs in proportion to the passes so far, so it is done ever less often.
      const int64_t next_look = std::min(passes, bidiagonal().order() * 9 / 8 + 16);
      while (bidiagonal().order() < next_look) {
        before_step();
        step();
        // The vectors then span an invariant subspace, so the ends are exact.
        if (is_negligible(right_length_)) return true;
      }
      if (is_known(bidiagonal())) return true;
    }
    return false;
  }

  Bidiagonal bidiagonal() const { return Bidiagonal(entries_); }

 private:
  // The vectors are stored unnormalised, which saves a sweep over each.
  void step() {
    left_length_ =
        matrix_.update(false, 1 / right_length_, right_, -right_length_ / left_length_, left_);
    right_length_ =
        is_negligible(left_length_)
            ? 0
            : matrix_.update(true, 1 / left_length_, left_, -left_length_ / right_length_, right_);
    entries_.insert(entries_.end(), {left_length_, right_length_});
    largest_entry_ = std::max({largest_entry_, left_length_, right_length_});
  }

  bool is_negligible(double length) const {
    return length <= largest_entry_ * std::numeric_limits<double>::epsilon();
  }

  const LinearMap& matrix_;
  std::vector<double> left_;
  std::vector<double> right_;
  double left_length_ = 1;
  double right_length_ = 1;
  double largest_entry_ = 0;
  std::vector<double> entries_;
};

int64_t allowed_passes(const TallMatrix& matrix, const SpectrumEffort& effort) {
  if (effort.max_passes > 0) return effort.max_passes;
  const auto visits = static_cast<double>(matrix.stored_elements() + matrix.rows());
  return std::clamp(static_cast<int64_t>(kDefaultElementVisits / visits), kFewestDefaultPasses,
                    kMostDefaultPasses);
}

bool has_none_beyond(const Bidiagonal& bidiagonal, double limit, int64_t columns) {
  return bidiagonal.weight_beyond(limit) < kUnluckyWeight / static_cast<double>(columns);
}

bool largest_is_certain(const Bidiagonal& bidiagonal, int64_t columns) {
  return has_none_beyond(bidiagonal, bidiagonal.largest_singular_value() * (1 + kCertainWithin),
                         columns);
}

bool smallest_is_certain(const Bidiagonal& bidiagonal, int64_t columns, double zero_ratio) {
  const double smallest = bidiagonal.smallest_singular_value();
  return smallest <= zero_ratio * bidiagonal.largest_singular_value() ||
         has_none_beyond(bidiagonal, smallest * (1 - kCertainWithin), columns);
}

std::optional<double> smallest_by_factoring(const TallMatrix& matrix, double largest,
                                            const SpectrumEffort& effort, const Monitor& monitor) {
  if (matrix.sparse() == nullptr || effort.max_factor_flops <= 0) return std::nullopt;
  const InverseFactor factor = inverse_factor(*matrix.sparse(), effort.max_factor_flops, monitor);
  if (!factor.inverse) return std::nullopt;
  LanczosProcess process(*factor.inverse, effort.seed);
  const auto is_known = [&](const Bidiagonal& b) {
    return largest_is_certain(b, matrix.columns());
  };
  if (!process.run(kPassesBeforeFactoring, is_known, [&] { monitor.check(); })) return std::nullopt;

  const double eigenvalue = std::pow(process.bidiagonal().largest_singular_value(), -2);
  const double norm = factor.is_of_gram_matrix ? largest * largest : largest;
  const double error = factor.neglected + norm * std::numeric_limits<double>::epsilon();
  if (!std::isfinite(eigenvalue) || error > kMostFactorError * eigenvalue) return std::nullopt;
  return factor.is_of_gram_matrix ? std::sqrt(eigenvalue) : eigenvalue;
}

bool smallest_has_settled(const Bidiagonal& bidiagonal) {
  if (bidiagonal.order() < kFewestPassesToSettle) return false;
  const auto earlier = std::llround(kSettledSince * static_cast<double>(bidiagonal.order()));
  return bidiagonal.leading(earlier).smallest_singular_value() <
         (1 + kSettledGrowth) * bidiagonal.smallest_singular_value();
}

// A random vector weighs all singular values about equally, so the weight above a Ritz value says
// how many are larger.
void sample_inner_values(const Bidiagonal& whole, int64_t count,
                         std::vector<SingularValue>& values) {
  constexpr int64_t kFewestSamples = 64;
  constexpr int64_t kMostSamples = 256;
  if (whole.order() < kFewestSamples) return;
  const Bidiagonal bidiagonal = whole.leading(std::min(whole.order(), kMostSamples));
  double weight_above = 0;
  double previous = std::numeric_limits<double>::infinity();
  for (const double value : bidiagonal.singular_values()) {
    // Rounding makes copies of the values that have converged.
    if (value == 0 || value > previous * (1 - Bidiagonal::kResolution)) continue;
    previous = value;
    const double weight = bidiagonal.weight_at(value);
    const auto index =
        static_cast<int64_t>((weight_above + weight / 2) * static_cast<double>(count));
    weight_above += weight;
    if (index > values.back().index && index < count - 1) values.push_back({index, value});
  }
}

}  // namespace

Spectrum lanczos_spectrum(const TallMatrix& matrix, double zero_ratio, const SpectrumEffort& effort,
                          const Monitor& monitor) {
  const int64_t limit = allowed_passes(matrix, effort);
  LanczosProcess process(matrix, effort.seed);
  const auto is_known = [&](const Bidiagonal& bidiagonal) {
    return largest_is_certain(bidiagonal, matrix.columns()) &&
           smallest_is_certain(bidiagonal, matrix.columns(), zero_ratio);
  };
  const auto report = [&] {
    monitor.report("Estimating the condition number",
                   static_cast<double>(process.bidiagonal().order()) / static_cast<double>(limit));
  };
  bool certain = process.run(std::min(limit, kPassesBeforeFactoring), is_known, report);
  std::optional<double> factored;
  if (!certain && largest_is_certain(process.bidiagonal(), matrix.columns())) {
    factored = smallest_by_factoring(matrix, process.bidiagonal().largest_singular_value(), effort,
                                     monitor);
  }
  certain = certain || factored || process.run(limit, is_known, report);

  const Bidiagonal bidiagonal = process.bidiagonal();
  const double largest = bidiagonal.largest_singular_value();
  const double smallest =
      std::min(bidiagonal.smallest_singular_value(), factored.value_or(largest));
  Spectrum spectrum;
  spectrum.is_estimate = true;
  spectrum.converged = certain || smallest_has_settled(bidiagonal);
  spectrum.passes = bidiagonal.order();
  spectrum.values.push_back({0, largest});
  sample_inner_values(bidiagonal, matrix.columns(), spectrum.values);
  if (matrix.columns() > 1) spectrum.values.push_back({matrix.columns() - 1, smallest});
  if (spectrum.converged && smallest > zero_ratio * largest) spectrum.rank = matrix.columns();
  return spectrum;
}

}  // namespace assay
