// Finds the value that optimisers are compared by. However closely it is found, all of them then
// stop at one level of the objective; a close one makes that level what the tolerance says.

#include <algorithm>

#include "assay/optimize/minimize.h"
#include "assay/optimize/problem_context.h"
#include "engine/optimize/data_objective.h"

namespace assay {
namespace {

// The optimum's own error, as a share of the tolerance.
constexpr double kOptimumErrorShare = 0.1;

Optimum optimum_by_newton(const Problem& problem, const MinimizeOptions& options,
                          const Monitor& monitor) {
  optimize::DataObjective objective(problem);
  // One Newton step solves least squares from anywhere. Logistic needs a start nearby.
  std::vector<double> weights =
      problem.objective == ObjectiveKind::LeastSquares
          ? objective.start()
          : minimize(problem, OptimizationAlgorithm::LBFGS, options, monitor).weights;
  const bool converged = optimize::refine_weights(problem, weights, monitor).converged;
  return {objective.smooth_value(weights), converged};
}

Optimum optimum_by_duality(const Problem& problem, const MinimizeOptions& options,
                           const Monitor& monitor) {
  double lowest = HUGE_VAL;
  for (const auto algorithm :
       {OptimizationAlgorithm::LBFGS, OptimizationAlgorithm::ConjugateGradient}) {
    const RunSummary run = minimize(problem, algorithm, options, monitor).summary;
    // The dual's lower bound, so that whatever is within the tolerance of it truly is.
    if (run.converged()) return {run.objective / (1 + run.curve.back().error), true};
    lowest = std::min(lowest, run.objective);
  }
  return {lowest, false};
}

}  // namespace

Optimum find_optimum(const Problem& problem, const MinimizeOptions& options,
                     const Monitor& monitor) {
  validate(problem);
  validate(options);
  Problem whole = problem;
  whole.batch = 0;
  const MinimizeOptions closer{
      .budget = std::max(options.budget, kDefaultPassBudget),
      .tolerance =
          kOptimumErrorShare * options.tolerance.value_or(default_tolerance(problem.objective))};
  return ProblemTraits::of(problem).smooth ? optimum_by_newton(whole, closer, monitor)
                                           : optimum_by_duality(whole, closer, monitor);
}

}  // namespace assay
