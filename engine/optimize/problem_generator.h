#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "assay/optimize/problem.h"
#include "assay/optimize/problem_context.h"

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

/// Past this, rounding would move the smallest singular value.
inline constexpr double kMostGeneratedCondition = 1e12;

/// Random numbers that, unlike the standard distributions, are the same with every library.
class ProblemRandom {
 public:
  explicit ProblemRandom(uint64_t seed) : engine_(seed) {}

  double uniform(double low = 0, double high = 1);
  double log_uniform(double low, double high);
  double normal();
  /// From 0 to `count` − 1.
  int64_t index(int64_t count) { return static_cast<int64_t>(engine_() % count); }

 private:
  std::mt19937_64 engine_;
};

struct GeneratedProblem {
  Problem problem;
  TensorCharacteristics characteristics;  ///< Exact.
  std::vector<double> spectrum;           ///< Largest first.
};

/// Throws InputError unless problems of this family can be generated.
void validate(const ProblemFamily& family);

/// For one problem of a stream: the family, with a condition number and sparsity near its own.
ProblemFamily scatter_family(ProblemFamily family, ProblemRandom& random);

/// The data has exactly the family's spectrum: plane rotations mix a diagonal matrix until it is as
/// dense as asked. The rest is as for plant_problem().
GeneratedProblem generate_problem(const ProblemFamily& family, ProblemRandom& random);

/// Targets come from random weights (for lasso, mostly zero) and noise, whose size is `noise` times
/// that of the predictions. λ is the default.
Problem plant_problem(DataMatrix data, ObjectiveKind objective, double noise,
                      ProblemRandom& random);

}  // namespace assay
