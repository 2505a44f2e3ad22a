#include <Eigen/SVD>

#include "engine/analysis/lanczos.h"

namespace assay {
namespace {

// The error of the value falls at least as 1 / steps², so a third of this is then left.
constexpr double kSettledGain = 0.005;
// It can linger for some tens of steps at the second smallest singular value.
constexpr size_t kFewestStepsToSettle = 128;

using Basis = Eigen::Matrix<double, Eigen::Dynamic, 3>;

template <class Vector>
std::span<double> elements_of(Vector&& vector) {
  return {vector.data(), static_cast<size_t>(vector.size())};
}

// Three orthonormal vectors and their images: the best so far, the way that it last moved, and a
// trial. Working with the images, not with AᵀA, squares nothing small.
class RayleighDescent {
 public:
  RayleighDescent(const LinearMap& matrix, bool transposed, const LinearMap& factor, uint64_t seed)
      : matrix_(matrix),
        transposed_(transposed),
        factor_(factor),
        vectors_(Basis::Zero(matrix.columns(), 3)),
        images_(Basis::Zero(matrix.rows(), 3)),
        scratch_(random_direction(matrix.columns(), seed)) {
    // This favours the small singular values from the start.
    factor_.update(true, 1, scratch_, 0, elements_of(vectors_.col(kBest)));
    vectors_.col(kBest).stableNormalize();
    multiply(kBest);
  }

  double value() const { return images_.col(kBest).norm(); }
  // Free of what the recurrence has gathered in rounding.
  double checked_value() { return multiply(kBest) / vectors_.col(kBest).norm(); }

  void step() {
    auto trial = vectors_.col(kTrial);
    trial = vectors_.col(kBest);
    matrix_.update(!transposed_, 1, elements_of(images_.col(kBest)), -value() * value(),
                   elements_of(trial));
    factor_.update(false, 1, elements_of(trial), 0, scratch_);
    factor_.update(true, 1, scratch_, 0, elements_of(trial));
    for (int round = 0; round < 2; ++round) {
      for (const int other : {kBest, kMoved}) {
        trial -= trial.dot(vectors_.col(other)) * vectors_.col(other);
      }
      trial.stableNormalize();
    }
    multiply(kTrial);
    turn_towards(best_combination());
  }

 private:
  static constexpr int kBest = 0;
  static constexpr int kMoved = 1;
  static constexpr int kTrial = 2;

  double multiply(int column) {
    return matrix_.update(transposed_, 1, elements_of(vectors_.col(column)), 0,
                          elements_of(images_.col(column)));
  }

  Eigen::Vector3d best_combination() {
    // The triangle of the images' QR decomposition has their singular values.
    Eigen::Matrix3d triangle = Eigen::Matrix3d::Zero();
    orthogonal_ = images_;
    for (int i = 0; i < 3; ++i) {
      triangle(i, i) = orthogonal_.col(i).norm();
      if (triangle(i, i) > 0) orthogonal_.col(i) /= triangle(i, i);
      for (int j = i + 1; j < 3; ++j) {
        triangle(i, j) = orthogonal_.col(i).dot(orthogonal_.col(j));
        orthogonal_.col(j) -= triangle(i, j) * orthogonal_.col(i);
      }
    }
    // A vector that is not there, as the move before the first step, must not look best.
    for (const int i : {kMoved, kTrial}) {
      if (vectors_.col(i).isZero(0)) triangle(i, i) = 2 * triangle.norm();
    }
    return Eigen::JacobiSVD<Eigen::Matrix3d>(triangle, Eigen::ComputeFullV).matrixV().col(2);
  }

  void turn_towards(const Eigen::Vector3d& best) {
    const double sine = best.tail<2>().norm();
    Eigen::Matrix<double, 3, 2> turn;
    turn << best, Eigen::Vector3d(-sine, 0, 0);
    if (sine > 0) turn.col(kMoved).tail<2>() = best[kBest] / sine * best.tail<2>();
    for (Basis* basis : {&vectors_, &images_}) {
      for (auto row : basis->rowwise()) row.head<2>() = (row * turn).eval();
    }
  }

  const LinearMap& matrix_;
  bool transposed_;
  const LinearMap& factor_;
  Basis vectors_;
  Basis images_;
  Basis orthogonal_;
  std::vector<double> scratch_;
};

}  // namespace

RayleighMinimum minimize_rayleigh_quotient(const LinearMap& matrix, bool transposed,
                                           const LinearMap& factor, double zero, uint64_t seed,
                                           const std::function<bool(double)>& may_step) {
  RayleighDescent descent(matrix, transposed, factor, seed);
  std::vector<double> values{descent.value()};
  const auto has_settled = [&] {
    return values.back() <= zero ||
           (values.size() > kFewestStepsToSettle &&
            values[values.size() / 2] < (1 + kSettledGain) * values.back());
  };
  while (!has_settled() && std::isfinite(values.back()) && may_step(values.back())) {
    descent.step();
    values.push_back(descent.value());
  }
  const double value = descent.checked_value();
  if (!std::isfinite(value)) return {HUGE_VAL, false};
  return {value, has_settled() && value <= std::max(zero, (1 + kSettledGain) * values.back())};
}

}  // namespace assay
