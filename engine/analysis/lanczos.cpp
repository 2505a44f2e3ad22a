#include "engine/analysis/lanczos.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "engine/analysis/bidiagonal.h"
#include "engine/analysis/inverse_factor.h"
#include "engine/analysis/tall_matrix.h"

namespace assay {
namespace {

// Both processes store their vectors unnormalised, which saves a sweep over each.

double product_of(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

/// An iteration that grows a bidiagonal matrix by one row a step, and keeps only a few vectors. The
/// matrix must outlive it.
class LanczosProcess {
 public:
  enum class State {
    Running,
    Exact,   ///< The vectors span an invariant subspace, so the ends are exact.
    Broken,  ///< The matrix is not of the kind that the process needs.
  };

  virtual ~LanczosProcess() = default;

  /// Only while it is running.
  virtual void step() = 0;

  State state() const { return state_; }
  Bidiagonal bidiagonal() const { return Bidiagonal(entries_); }

 protected:
  void append(double diagonal, double above) {
    entries_.insert(entries_.end(), {diagonal, above});
    largest_entry_ = std::max({largest_entry_, diagonal, above});
    if (is_negligible(above)) state_ = State::Exact;
  }

  bool is_negligible(double entry) const {
    return entry <= largest_entry_ * std::numeric_limits<double>::epsilon();
  }

  void break_down() { state_ = State::Broken; }

 private:
  State state_ = State::Running;
  double largest_entry_ = 0;
  std::vector<double> entries_;
};

/// Golub and Kahan's, for any matrix. The bidiagonal's extreme singular values approach the
/// matrix's from inside, in about as many steps as its condition number. A step is one pass.
class BidiagonalProcess final : public LanczosProcess {
 public:
  BidiagonalProcess(const LinearMap& matrix, uint64_t seed)
      : matrix_(matrix),
        left_(matrix.rows()),
        right_(random_direction(matrix.columns(), seed)),
        right_length_(std::sqrt(product_of(right_, right_))) {}

  void step() override {
    left_length_ =
        matrix_.update(false, 1 / right_length_, right_, -right_length_ / left_length_, left_);
    right_length_ =
        is_negligible(left_length_)
            ? 0
            : matrix_.update(true, 1 / left_length_, left_, -left_length_ / right_length_, right_);
    append(left_length_, right_length_);
  }

 private:
  const LinearMap& matrix_;
  std::vector<double> left_;
  std::vector<double> right_;
  double left_length_ = 1;
  double right_length_ = 1;
};

/// For a symmetric matrix whose eigenvalues have one sign. The bidiagonal is the Cholesky factor of
/// Lanczos's tridiagonal, so it tells the roots of the singular values, and the steps needed are
/// also a root. A step is one product.
class DefiniteProcess final : public LanczosProcess {
 public:
  DefiniteProcess(const LinearMap& matrix, uint64_t seed)
      : matrix_(matrix),
        previous_(matrix.columns()),
        current_(random_direction(matrix.columns(), seed)),
        current_length_(std::sqrt(product_of(current_, current_))) {}

  void step() override {
    std::vector<double>& next = previous_;
    matrix_.update(false, 1 / current_length_, current_, -current_length_ / previous_length_, next);
    const double quotient = product_of(next, current_) / current_length_;
    if (sign_ == 0) sign_ = std::copysign(1, quotient);
    const double pivot = sign_ * quotient - above_ * above_;
    if (!(pivot > 0)) return break_down();

    const double along = quotient / current_length_;
    for (size_t i = 0; i < next.size(); ++i) next[i] -= along * current_[i];
    previous_length_ = std::exchange(current_length_, std::sqrt(product_of(next, next)));
    std::swap(previous_, current_);
    above_ = current_length_ / std::sqrt(pivot);
    append(std::sqrt(pivot), above_);
  }

 private:
  const LinearMap& matrix_;
  std::vector<double> previous_;
  std::vector<double> current_;
  double previous_length_ = 1;
  double current_length_ = 1;
  double sign_ = 0;
  double above_ = 0;
};

// By default all the iterations together may visit this many elements of matrices and vectors.
constexpr double kDefaultElementVisits = 7e9;
// Beside the matrices' elements, for each row: in a Lanczos step, and in a step of LOBPCG.
constexpr double kRowVisitsInPass = 2;
constexpr double kRowVisitsInDescent = 16;
constexpr int64_t kFewestDefaultPasses = 100;
constexpr int64_t kMostDefaultPasses = 200000;

// The iteration stops when no singular value can lie more than this share outside its ends...
constexpr double kCertainWithin = 0.005;
// ...unless the random start has less than this share of its usual weight on that value, which
// happens about once in a thousand.
constexpr double kUnluckyWeight = 1e-6;

// An estimate that gets no further has converged if the same test puts it within this share. That
// it has stopped growing shows nothing: a lone, far smaller singular value appears only later.
constexpr double kConvergedWithin = 0.1;

// An estimate has settled if it has hardly grown since this share of its passes.
constexpr double kSettledSince = 0.7;

// Quicker routes to the smallest singular value are tried after this many passes, by when the
// largest is known.
constexpr int64_t kPassesBeforeShortcuts = 256;
// They start sooner if that is more than this share of the passes allowed.
constexpr double kShareBeforeShortcuts = 0.125;
constexpr int64_t kFewestPassesBeforeShortcuts = 128;
// A shortcut is believed if its errors are less than this share of the eigenvalue that it gives.
constexpr double kMostShortcutError = 0.02;
// Rounding in AᵀA hides singular values below this share of the largest from a preconditioner.
constexpr double kFinestPreconditioned = 1e-8;
// A matrix that differs from its transpose by more than this share of its norm is not symmetric.
constexpr double kMostAsymmetry = 1e-4;

// Steps until `is_known` says so of the bidiagonal, and tells whether it did before `may_step`
// refused.
template <class Predicate, class Permit>
bool run_until_known(LanczosProcess& process, const Predicate& is_known, const Permit& may_step) {
  using enum LanczosProcess::State;
  bool permitted = true;
  while (permitted) {
    // Looking costs in proportion to the steps so far, so it is done ever less often.
    const int64_t next_look = process.bidiagonal().order() * 9 / 8 + 16;
    while (permitted && process.state() == Running && process.bidiagonal().order() < next_look) {
      permitted = may_step();
      if (permitted) process.step();
    }
    if (process.state() != Running) return process.state() == Exact;
    if (process.bidiagonal().order() > 0 && is_known(process.bidiagonal())) return true;
  }
  return false;
}

double visits_in_pass(const TallMatrix& matrix) {
  return static_cast<double>(matrix.stored_elements()) +
         kRowVisitsInPass * static_cast<double>(matrix.rows());
}

int64_t allowed_passes(const TallMatrix& matrix, const SpectrumEffort& effort) {
  if (effort.max_passes > 0) return effort.max_passes;
  return std::clamp(static_cast<int64_t>(kDefaultElementVisits / visits_in_pass(matrix)),
                    kFewestDefaultPasses, kMostDefaultPasses);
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

bool smallest_has_settled(const Bidiagonal& bidiagonal, double most_ratio) {
  const auto earlier = std::llround(kSettledSince * static_cast<double>(bidiagonal.order()));
  return bidiagonal.leading(earlier).smallest_singular_value() <
         most_ratio * bidiagonal.smallest_singular_value();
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

// A random vector's image is about as long as the Frobenius norm, which bounds the 2-norm.
double asymmetry_of(const LinearMap& square, uint64_t seed) {
  const std::vector<double> probe = random_direction(square.columns(), seed);
  std::vector<double> image(square.rows());
  square.update(false, 1, probe, 0, image);
  return 2 * square.update(true, -1, probe, 1, image);
}

// F (AᵀA − floor²) Fᵀ. By Sylvester's law of inertia it is positive definite just when every
// singular value of A is above the floor, and the preconditioner F makes that quick to find out.
class ShiftedGram final : public LinearMap {
 public:
  ShiftedGram(const LinearMap& matrix, const InverseFactor& factor, double floor)
      : matrix_(matrix),
        factor_(*factor.inverse),
        transposed_(factor.of == InverseFactor::Of::Rows),
        floor_(floor),
        inner_(matrix.columns()),
        image_(matrix.rows()) {}

  int64_t rows() const override { return matrix_.columns(); }
  int64_t columns() const override { return matrix_.columns(); }

  double update(bool /*transposed*/, double a, std::span<const double> x, double b,
                std::span<double> y) const override {
    factor_.update(true, 1, x, 0, inner_);
    matrix_.update(transposed_, 1, inner_, 0, image_);
    matrix_.update(!transposed_, 1, image_, -floor_ * floor_, inner_);
    return factor_.update(false, a, inner_, b, y);
  }

 private:
  const LinearMap& matrix_;
  const LinearMap& factor_;
  bool transposed_;
  double floor_;
  mutable std::vector<double> inner_;
  mutable std::vector<double> image_;
};

// The routes to the smallest singular value, which share one allowance of passes.
class SpectrumSearch {
 public:
  SpectrumSearch(const TallMatrix& matrix, double zero_ratio, const SpectrumEffort& effort,
                 const Monitor& monitor)
      : matrix_(matrix),
        zero_ratio_(zero_ratio),
        effort_(effort),
        monitor_(monitor),
        limit_(static_cast<double>(allowed_passes(matrix, effort))),
        process_(matrix, effort.seed) {}

  Spectrum run() {
    const bool has_shortcuts = effort_.max_factor_flops > 0;
    const double first = std::clamp<double>(kShareBeforeShortcuts * limit_,
                                            kFewestPassesBeforeShortcuts, kPassesBeforeShortcuts);
    bool converged = iterate(has_shortcuts ? first : limit_);
    if (!converged && has_shortcuts &&
        largest_is_certain(process_.bidiagonal(), matrix_.columns())) {
      converged = take_shortcuts();
    }
    converged = converged || iterate(limit_);

    const Bidiagonal bidiagonal = process_.bidiagonal();
    const double largest = bidiagonal.largest_singular_value();
    const double smallest = std::min(bidiagonal.smallest_singular_value(), shortcut_bound_);
    Spectrum spectrum;
    spectrum.is_estimate = true;
    spectrum.converged =
        converged ||
        (largest_is_certain(bidiagonal, matrix_.columns()) &&
         has_none_beyond(bidiagonal, smallest / (1 + kConvergedWithin), matrix_.columns()));
    spectrum.passes = std::llround(passes_);
    spectrum.values.push_back({0, largest});
    sample_inner_values(bidiagonal, matrix_.columns(), spectrum.values);
    if (matrix_.columns() > 1) spectrum.values.push_back({matrix_.columns() - 1, smallest});
    if (spectrum.converged && smallest > zero_ratio_ * largest) spectrum.rank = matrix_.columns();
    return spectrum;
  }

 private:
  bool spend(double passes) {
    if (passes_ + passes > limit_) return false;
    monitor_.report("Estimating the condition number", passes_ / limit_);
    passes_ += passes;
    return true;
  }

  bool iterate(double until) {
    if (passes_ + 1 > limit_) return false;
    const auto is_known = [&](const Bidiagonal& bidiagonal) {
      return largest_is_certain(bidiagonal, matrix_.columns()) &&
             smallest_is_certain(bidiagonal, matrix_.columns(), zero_ratio_);
    };
    return run_until_known(process_, is_known, [&] { return passes_ < until && spend(1); });
  }

  // Each lowers `shortcut_bound_`, and tells whether that is the smallest singular value.
  bool take_shortcuts() {
    largest_ = process_.bidiagonal().largest_singular_value();
    InverseFactor factor;
    if (const SparseMatrix* sparse = matrix_.sparse()) {
      factor = inverse_factor(*sparse, effort_.max_factor_flops, monitor_);
    }
    if (factor.inverse && std::isfinite(factor.neglected) && by_inverse(factor)) return true;
    if (matrix_.rows() == matrix_.columns() && as_definite()) return true;
    return factor.inverse && factor.of != InverseFactor::Of::Matrix && by_descent(factor);
  }

  bool by_inverse(const InverseFactor& factor) {
    BidiagonalProcess process(*factor.inverse, effort_.seed);
    const auto is_known = [&](const Bidiagonal& bidiagonal) {
      return largest_is_certain(bidiagonal, matrix_.columns());
    };
    const auto may_step = [&] {
      monitor_.check();
      return process.bidiagonal().order() < kPassesBeforeShortcuts;
    };
    if (!run_until_known(process, is_known, may_step)) return false;

    const bool is_squared = factor.of != InverseFactor::Of::Matrix;
    const double eigenvalue = std::pow(process.bidiagonal().largest_singular_value(), -2);
    const double norm = is_squared ? largest_ * largest_ : largest_;
    const double error = factor.neglected + norm * std::numeric_limits<double>::epsilon();
    if (!is_squared && eigenvalue + error <= zero_ratio_ * largest_) {
      shortcut_bound_ = eigenvalue;
      return true;
    }
    if (!std::isfinite(eigenvalue) || error > kMostShortcutError * eigenvalue) return false;
    shortcut_bound_ = is_squared ? std::sqrt(eigenvalue) : eigenvalue;
    return true;
  }

  bool as_definite() {
    if (!spend(1)) return false;
    const double asymmetry = asymmetry_of(matrix_, effort_.seed);
    if (asymmetry > kMostAsymmetry * largest_) return false;
    DefiniteProcess process(matrix_, effort_.seed);
    const auto is_close = [&](const Bidiagonal& roots) {
      const double limit = roots.smallest_singular_value() / std::sqrt(1 + kConvergedWithin);
      return has_none_beyond(roots, limit, matrix_.columns());
    };
    const auto is_known = [&](const Bidiagonal& roots) {
      return smallest_is_certain(roots, matrix_.columns(), std::sqrt(zero_ratio_)) ||
             (roots.order() > kPassesBeforeShortcuts &&
              smallest_has_settled(roots, std::sqrt(1 + kCertainWithin)) && is_close(roots));
    };
    const bool certain = run_until_known(process, is_known, [&] { return spend(0.5); });
    const Bidiagonal roots = process.bidiagonal();
    if (process.state() == LanczosProcess::State::Broken || roots.order() == 0) return false;
    const double smallest = std::pow(roots.smallest_singular_value(), 2);
    shortcut_bound_ = smallest + asymmetry;
    if (asymmetry > kMostShortcutError * std::max(smallest, zero_ratio_ * largest_)) return false;
    return certain || is_close(roots);
  }

  // It goes on only if it beats what Lanczos made of the same work.
  bool by_descent(const InverseFactor& factor) {
    const double step_passes =
        1 + (static_cast<double>(factor.entries) + kRowVisitsInDescent * matrix_.rows()) /
                visits_in_pass(matrix_);
    const double trial_end = 2 * passes_;
    const double to_beat = process_.bidiagonal().smallest_singular_value();
    const RayleighMinimum found = minimize_rayleigh_quotient(
        matrix_, factor.of == InverseFactor::Of::Rows, *factor.inverse, zero_ratio_ * largest_,
        effort_.seed, [&](double value) {
          return (passes_ < trial_end || value < to_beat) && spend(step_passes);
        });
    shortcut_bound_ = std::min(shortcut_bound_, found.value);
    if (!found.settled || found.value > (1 + kCertainWithin) * to_beat) return false;
    const bool is_smallest =
        found.value <= zero_ratio_ * largest_ ||
        (found.value > kFinestPreconditioned * largest_ &&
         has_none_below(found.value / (1 + kConvergedWithin), factor, step_passes));
    // Lanczos would not get this far down, so the rest of the passes are saved.
    if (found.value < to_beat / 2) limit_ = passes_;
    return is_smallest;
  }

  // LOBPCG can rest at a value that is not the last, so what it finds is put to Lanczos's test.
  bool has_none_below(double floor, const InverseFactor& factor, double step_passes) {
    const ShiftedGram shifted(matrix_, factor, floor);
    // Not the start that the descent had.
    DefiniteProcess process(shifted, effort_.seed + 1);
    const auto is_definite = [&](const Bidiagonal& roots) {
      return has_none_beyond(roots, 0, matrix_.columns());
    };
    return run_until_known(process, is_definite, [&] { return spend(step_passes); });
  }

  const TallMatrix& matrix_;
  double zero_ratio_;
  const SpectrumEffort& effort_;
  const Monitor& monitor_;
  double limit_;
  double passes_ = 0;
  BidiagonalProcess process_;
  double largest_ = 0;
  double shortcut_bound_ = HUGE_VAL;
};

}  // namespace

std::vector<double> random_direction(int64_t length, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<double> direction(length);
  for (double& value : direction) value = std::ldexp(static_cast<double>(random()), -63) - 1;
  return direction;
}

Spectrum lanczos_spectrum(const TallMatrix& matrix, double zero_ratio, const SpectrumEffort& effort,
                          const Monitor& monitor) {
  return SpectrumSearch(matrix, zero_ratio, effort, monitor).run();
}

}  // namespace assay
