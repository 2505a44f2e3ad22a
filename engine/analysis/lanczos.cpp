#include "assay/analysis/lanczos.h"

#include <cmath>
#include <numeric>
#include <random>

#include "assay/analysis/bidiagonal.h"

namespace assay {
namespace {

// By default the iteration may visit this many elements of the matrix and its vectors.
constexpr double kDefaultElementVisits = 2e10;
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

class LanczosProcess {
 public:
  LanczosProcess(const TallMatrix& matrix, uint64_t seed)
      : matrix_(matrix), left_(matrix.rows()), right_(matrix.columns()) {
    std::mt19937_64 random(seed);
    for (double& value : right_) value = std::ldexp(static_cast<double>(random()), -63) - 1;
    right_length_ =
        std::sqrt(std::inner_product(right_.begin(), right_.end(), right_.begin(), 0.0));
  }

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

  // The vectors span an invariant subspace, so the ends are exact.
  bool is_exhausted() const { return is_negligible(right_length_); }
  Bidiagonal bidiagonal() const { return Bidiagonal(entries_); }

 private:
  bool is_negligible(double length) const {
    return length <= largest_entry_ * std::numeric_limits<double>::epsilon();
  }

  const TallMatrix& matrix_;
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

bool ends_are_certain(const Bidiagonal& bidiagonal, int64_t columns, double zero_ratio) {
  const double largest = bidiagonal.largest_singular_value();
  const double smallest = bidiagonal.smallest_singular_value();
  const double unlucky = kUnluckyWeight / static_cast<double>(columns);
  return bidiagonal.weight_beyond(largest * (1 + kCertainWithin)) < unlucky &&
         (smallest <= zero_ratio * largest ||
          bidiagonal.weight_beyond(smallest * (1 - kCertainWithin)) < unlucky);
}

bool smallest_has_settled(const Bidiagonal& bidiagonal) {
  if (bidiagonal.order() < kFewestPassesToSettle) return false;
  const auto earlier = std::llround(kSettledSince * static_cast<double>(bidiagonal.order()));
  return bidiagonal.leading(earlier).smallest_singular_value() <
         (1 + kSettledGrowth) * bidiagonal.smallest_singular_value();
}

}  // namespace

Spectrum lanczos_spectrum(const TallMatrix& matrix, double zero_ratio, const SpectrumEffort& effort,
                          const Monitor& monitor) {
  const int64_t limit = allowed_passes(matrix, effort);
  LanczosProcess process(matrix, effort.seed);
  Spectrum spectrum;
  spectrum.is_estimate = true;
  bool certain = false;
  while (!certain && spectrum.passes < limit) {
    // Looking at the ends costs in proportion to the passes so far, so it is done ever less often.
    const int64_t next_look = std::min(limit, spectrum.passes + 16 + spectrum.passes / 8);
    for (; spectrum.passes < next_look && !process.is_exhausted(); ++spectrum.passes) {
      monitor.report("Estimating the condition number",
                     static_cast<double>(spectrum.passes) / static_cast<double>(limit));
      process.step();
    }
    certain = process.is_exhausted() ||
              ends_are_certain(process.bidiagonal(), matrix.columns(), zero_ratio);
  }

  const Bidiagonal bidiagonal = process.bidiagonal();
  const double largest = bidiagonal.largest_singular_value();
  const double smallest = bidiagonal.smallest_singular_value();
  spectrum.converged = certain || smallest_has_settled(bidiagonal);
  spectrum.values.push_back({0, largest});
  if (matrix.columns() > 1) spectrum.values.push_back({matrix.columns() - 1, smallest});
  if (spectrum.converged && smallest > zero_ratio * largest) spectrum.rank = matrix.columns();
  return spectrum;
}

}  // namespace assay
