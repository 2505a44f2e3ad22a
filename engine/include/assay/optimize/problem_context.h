#pragma once

#include <array>

#include "assay/analysis/tensor_characteristics.h"
#include "assay/optimize/problem.h"

namespace assay {

/// What matters about a problem besides its data's characteristics.
struct ProblemTraits {
  bool smooth = true;      ///< False for lasso and hinge.
  bool quadratic = false;  ///< Of the loss, apart from any L1 term: least squares and lasso.
  bool mini_batch = false;
  double rows_per_variable = 5;
  double batches = 1;  ///< How many mini-batches make up the data.

  static ProblemTraits of(const Problem& problem);
  static ProblemTraits of(ObjectiveKind objective, int64_t rows, int64_t columns, int64_t batch);

  bool operator==(const ProblemTraits&) const = default;
};

/// All that the selector knows of a problem.
struct ProblemContext {
  TensorCharacteristics characteristics;
  ProblemTraits traits;
};

/// A context's place in a space where one unit is a change that may alter the best optimiser.
using ContextFeatures = std::array<double, 8>;
/// The features before this one give the objective, and those after it describe the data.
inline constexpr size_t kBatchingFeature = 2;

ContextFeatures features_of(const ProblemContext& context);
double squared_distance(const ContextFeatures& a, const ContextFeatures& b);

}  // namespace assay
