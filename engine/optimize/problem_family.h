#pragma once

#include <cstdint>

#include "assay/optimize/objective_kind.h"

namespace assay {

/// How the singular values fall from the largest to the smallest.
enum class SpectrumShape { Geometric, Linear, Clustered };

inline constexpr EnumNames<SpectrumShape, 3> kSpectrumShapeNames{
    "spectrum",
    {{{SpectrumShape::Geometric, "geometric"},
      {SpectrumShape::Linear, "linear"},
      {SpectrumShape::Clustered, "clustered"}}}};

/// What generated problems are like.
struct ProblemFamily {
  ObjectiveKind objective = ObjectiveKind::LeastSquares;
  int64_t rows = 200;
  int64_t columns = 40;
  double condition_number = 100;
  SpectrumShape spectrum = SpectrumShape::Geometric;
  double sparsity = 0;  ///< From 0 to below 1. Every row and column keeps an element.
  int64_t batch = 0;    ///< Rows in a mini-batch; 0 for full batches.
};

}  // namespace assay
