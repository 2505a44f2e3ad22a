#include "engine/analysis/lanczos_process.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <utility>

// Both processes store their vectors unnormalised, which saves a sweep over each.

namespace assay {
namespace {

double product_of(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

std::vector<double> random_direction(int64_t length, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<double> direction(length);
  for (double& value : direction) value = std::ldexp(static_cast<double>(random()), -63) - 1;
  return direction;
}

void LanczosProcess::append(double diagonal, double above) {
  entries_.insert(entries_.end(), {diagonal, above});
  largest_entry_ = std::max({largest_entry_, diagonal, above});
  if (is_negligible(above)) state_ = State::Exact;
}

bool LanczosProcess::is_negligible(double entry) const {
  return entry <= largest_entry_ * std::numeric_limits<double>::epsilon();
}

BidiagonalProcess::BidiagonalProcess(const LinearMap& matrix, uint64_t seed)
    : matrix_(matrix),
      left_(matrix.rows()),
      right_(random_direction(matrix.columns(), seed)),
      right_length_(std::sqrt(product_of(right_, right_))) {}

void BidiagonalProcess::step() {
  left_length_ =
      matrix_.update(false, 1 / right_length_, right_, -right_length_ / left_length_, left_);
  right_length_ =
      is_negligible(left_length_)
          ? 0
          : matrix_.update(true, 1 / left_length_, left_, -left_length_ / right_length_, right_);
  append(left_length_, right_length_);
}

DefiniteProcess::DefiniteProcess(const LinearMap& matrix, uint64_t seed)
    : matrix_(matrix),
      previous_(matrix.columns()),
      current_(random_direction(matrix.columns(), seed)),
      current_length_(std::sqrt(product_of(current_, current_))) {}

void DefiniteProcess::step() {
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

}  // namespace assay
