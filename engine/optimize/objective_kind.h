#pragma once

#include "assay/core/enum_names.h"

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

}  // namespace assay
