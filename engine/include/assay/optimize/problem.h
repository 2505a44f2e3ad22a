#pragma once

#include <functional>
#include <span>
#include <vector>

#include "assay/core/enum_names.h"
#include "assay/optimize/data_matrix.h"

namespace assay {

/// Of weights w, for data X with n rows x and targets y. There is no intercept.
enum class ObjectiveKind {
  LeastSquares,  ///< ‖Xw − y‖² / 2n + λ‖w‖² / 2
  Logistic,      ///< mean log(1 + exp(−y x·w)) + λ‖w‖² / 2
  Lasso,         ///< ‖Xw − y‖² / 2n + λ‖w‖₁
  Hinge,         ///< mean max(0, 1 − y x·w) + λ‖w‖² / 2
};

inline constexpr EnumNames<ObjectiveKind, 4> kObjectiveNames{
    "objective",
    {{{ObjectiveKind::LeastSquares, "least-squares"},
      {ObjectiveKind::Logistic, "logistic"},
      {ObjectiveKind::Lasso, "lasso"},
      {ObjectiveKind::Hinge, "hinge"}}}};

/// Whether the targets are classes, −1 or +1.
constexpr bool classifies(ObjectiveKind kind) {
  return kind == ObjectiveKind::Logistic || kind == ObjectiveKind::Hinge;
}

/// A linear model to fit, starting from zero weights.
struct Problem {
  DataMatrix data;
  std::vector<double> targets;  ///< One for each row: −1 or +1 where the objective classifies().
  ObjectiveKind objective = ObjectiveKind::LeastSquares;
  double lambda = 0;  ///< Above 0 for lasso and hinge, whose duality gaps need it.
  int64_t batch = 0;  ///< Rows in a mini-batch. 0, or all the rows or more, means full batches.

  bool mini_batch() const { return batch > 0 && batch < data.rows(); }
};

/// A caller's own smooth function, with an optional L1 term. Each call counts as a pass.
struct FunctionProblem {
  /// Returns the value at `x`, and fills `gradient` in. Outside its domain, it may return infinity.
  std::function<double(std::span<const double> x, std::span<double> gradient)> evaluate;
  std::vector<double> start;
  double l1_weight = 0;
  std::vector<double> scales{};  ///< The typical size of each variable; empty for 1.
};

/// Throws an InputError that says why the problem cannot be solved as it is posed.
void validate(const Problem& problem);
void validate(const FunctionProblem& problem);

/// 0 for least squares, 0.001 for logistic and hinge, and for lasso a hundredth of the least λ
/// that makes every weight zero.
double default_lambda(const Problem& problem);

/// 1e-6 of the first scaled gradient; for lasso and hinge, relative duality gaps of 1e-4 and 1e-2.
/// A run that is told the optimum must come within the same share of that; for least squares,
/// whose optimum may be 0, it is a share of the whole fall from the start.
double default_tolerance(ObjectiveKind objective);

/// The larger of two labels becomes +1, and the smaller −1. Empty unless there are exactly two, or
/// a single one that is −1 or +1 already.
std::vector<double> as_classes(std::span<const double> labels);

/// The data times a vector of ones: targets whose least-squares residual is zero.
std::vector<double> row_sums(const DataMatrix& data);

}  // namespace assay
