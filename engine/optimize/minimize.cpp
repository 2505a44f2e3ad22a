#include "assay/optimize/minimize.h"

#include "assay/core/timing.h"
#include "assay/optimize/problem_context.h"
#include "engine/optimize/data_objective.h"
#include "engine/optimize/descent.h"

namespace assay {
namespace optimize {

#define ASSAY_DECLARATION(id, name, title, run) void run(Descent& descent);
ASSAY_OPTIMIZERS(ASSAY_DECLARATION)
#undef ASSAY_DECLARATION

namespace {

#define ASSAY_FUNCTION(id, name, title, run) run,
constexpr PerAlgorithm<Optimizer> kOptimizers{ASSAY_OPTIMIZERS(ASSAY_FUNCTION)};
#undef ASSAY_FUNCTION

class FunctionObjective final : public Objective {
 public:
  explicit FunctionObjective(const FunctionProblem& problem)
      : problem_(problem), scales_(problem.scales) {
    scales_.resize(problem.start.size(), 1);
  }

  Vector start() const override { return problem_.start; }
  const Vector& scales() const override { return scales_; }
  double l1_weight() const override { return problem_.l1_weight; }

  Evaluation evaluate(const Vector& weights, Vector& gradient) override {
    gradient.assign(weights.size(), 0);
    const double value = problem_.evaluate(weights, gradient);
    return {value, value, std::nullopt};
  }

 private:
  const FunctionProblem& problem_;
  Vector scales_;
};

Solution descend(Objective& objective, DataObjective* data, OptimizationAlgorithm algorithm,
                 const MinimizeOptions& options, const Monitor& monitor, const Stopwatch& watch) {
  validate(options);
  const ObjectiveKind kind = data ? data->problem().objective : ObjectiveKind::LeastSquares;
  ConvergenceTest convergence(options.tolerance.value_or(default_tolerance(kind)), options.budget);
  RunSummary summary = Descent(objective, data, convergence, options.budget, options.seed, monitor)
                           .run(kOptimizers.at(index_of(algorithm)));
  summary.algorithm = algorithm;
  summary.time_ms = watch.elapsed_ms();
  return {convergence.best_weights(), std::move(summary)};
}

}  // namespace
}  // namespace optimize

void validate(const MinimizeOptions& options) {
  // The least pays for scaling and a first gradient. The most bounds the memory of the curve.
  constexpr double kLeastBudget = 2;
  constexpr double kMostBudget = 1e7;
  if (std::isnan(options.budget) || options.budget < kLeastBudget || options.budget > kMostBudget) {
    refuse("the budget is {} passes: it must be from {} to {}", options.budget, kLeastBudget,
           kMostBudget);
  }
  if (const auto& value = options.tolerance;
      value && (std::isnan(*value) || *value <= 0 || *value >= 1)) {
    refuse("the tolerance is {}: it must be between 0 and 1", *options.tolerance);
  }
}

Solution minimize(const Problem& problem, OptimizationAlgorithm algorithm,
                  const MinimizeOptions& options, const Monitor& monitor) {
  validate(problem);
  const Stopwatch watch;
  optimize::DataObjective objective(problem);
  Solution solution = optimize::descend(objective, &objective, algorithm, options, monitor, watch);
  // A duality gap proves what it claims, and a caller's own tolerance says how much is wanted.
  if (options.refine && !options.tolerance && solution.summary.converged() &&
      ProblemTraits::of(problem).smooth) {
    const Refinement refinement =
        optimize::refine_weights(problem, solution.weights, monitor.part(1, 1));
    solution.summary.refinement = refinement;
    solution.summary.finding +=
        refinement.converged
            ? fmt::format(" Another {:.0f} passes took the weights to the minimum itself.",
                          refinement.passes)
            : fmt::format(
                  " But the weights have not converged: after another {:.0f} passes they were "
                  "still moving. A larger lambda would pin them down.",
                  refinement.passes);
  }
  return solution;
}

Solution minimize(const FunctionProblem& problem, OptimizationAlgorithm algorithm,
                  const MinimizeOptions& options, const Monitor& monitor) {
  validate(problem);
  optimize::FunctionObjective objective(problem);
  return optimize::descend(objective, nullptr, algorithm, options, monitor, {});
}

}  // namespace assay
