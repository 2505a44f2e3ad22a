#include "assay/optimize/problem_context.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// Another kind of objective, or of batch, says almost nothing about this one.
constexpr double kTraitDistance = 3;
// The powers of ten that make one unit of distance.
constexpr double kSizeDecades = 3;
constexpr double kConditionDecades = 2;
constexpr double kDensityDecades = 2;
constexpr double kAspectDecades = 1;
constexpr double kBatchesDecades = 1;
// A cheap estimate that was still growing is typically this many times too low.
constexpr double kTypicalUnderestimate = 10;
// Beyond this, the columns' scaling and the regularisation matter more than the condition number.
constexpr double kHighestTellingCondition = 1e4;

// NaN counts as the highest.
double decades(double value, double lowest, double highest) {
  return std::log10(value < highest ? std::max(value, lowest) : highest);
}

}  // namespace

ProblemTraits ProblemTraits::of(const Problem& problem) {
  return of(problem.objective, problem.data.rows(), problem.data.columns(), problem.batch);
}

ProblemTraits ProblemTraits::of(ObjectiveKind objective, int64_t rows, int64_t columns,
                                int64_t batch) {
  const bool mini_batch = batch > 0 && batch < rows;
  return {
      .smooth = objective == ObjectiveKind::LeastSquares || objective == ObjectiveKind::Logistic,
      .quadratic = !classifies(objective),
      .mini_batch = mini_batch,
      .rows_per_variable = static_cast<double>(rows) / columns,
      .batches = mini_batch ? static_cast<double>(rows) / batch : 1};
}

// Precision and complexity follow from the other characteristics, and layout changes no pass count.
ContextFeatures features_of(const ProblemContext& context) {
  const auto& [data, traits] = context;
  const double condition =
      data.condition_number * (data.condition_converged ? 1 : kTypicalUnderestimate);
  return {traits.smooth ? kTraitDistance : 0,
          traits.quadratic ? kTraitDistance : 0,
          traits.mini_batch ? kTraitDistance : 0,
          decades(data.size, 1, 1e12) / kSizeDecades,
          decades(condition, 1, kHighestTellingCondition) / kConditionDecades,
          decades(1 - data.sparsity, 1e-3, 1) / kDensityDecades,
          decades(traits.rows_per_variable, 0.1, 1e3) / kAspectDecades,
          decades(traits.batches, 1, 1e3) / kBatchesDecades};
}

double squared_distance(const ContextFeatures& a, const ContextFeatures& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

}  // namespace assay
