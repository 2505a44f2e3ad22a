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

Solution descend(Objective& objective, DataObjective* data, ConvergenceTest& convergence,
                 OptimizationAlgorithm algorithm, const MinimizeOptions& options,
                 const Monitor& monitor, const Stopwatch& watch) {
  validate(options);
  RunSummary summary = Descent(objective, data, convergence, options.budget, options.seed, monitor)
                           .run(kOptimizers.at(index_of(algorithm)));
  summary.algorithm = algorithm;
  summary.time_ms = watch.elapsed_ms();
  return {convergence.best_weights(), std::move(summary)};
}

std::string describe_refinement(const Refinement& refinement) {
  return refinement.converged
             ? fmt::format(" Another {:.0f} passes took the weights to the minimum itself.",
                           refinement.passes)
             : fmt::format(
                   " But the weights have not converged: after another {:.0f} passes they were "
                   "still moving. A larger lambda would pin them down.",
                   refinement.passes);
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
  if (options.optimum && !std::isfinite(*options.optimum)) {
    refuse("the optimum is {}: it must be finite", *options.optimum);
  }
}

Solution minimize(const Problem& problem, OptimizationAlgorithm algorithm,
                  const MinimizeOptions& options, const Monitor& monitor) {
  validate(problem);
  const Stopwatch watch;
  optimize::DataObjective objective(problem);
  optimize::ConvergenceTest convergence(problem.objective, options);
  Solution solution =
      optimize::descend(objective, &objective, convergence, algorithm, options, monitor, watch);
  RunSummary& summary = solution.summary;
  if (!summary.converged()) return solution;
  double lowest = summary.objective;
  // A duality gap proves what it claims, and a caller's own tolerance says how much is wanted.
  if (options.refine && !options.tolerance && ProblemTraits::of(problem).smooth) {
    summary.refinement = optimize::refine_weights(problem, solution.weights, monitor.part(1, 1));
    summary.finding += optimize::describe_refinement(*summary.refinement);
    lowest = objective.smooth_value(solution.weights);
  }
  if (!options.optimum) convergence.score_in_hindsight(lowest, summary);
  return solution;
}

Solution minimize(const FunctionProblem& problem, OptimizationAlgorithm algorithm,
                  const MinimizeOptions& options, const Monitor& monitor) {
  validate(problem);
  optimize::FunctionObjective objective(problem);
  optimize::ConvergenceTest convergence(ObjectiveKind::LeastSquares, options);
  return optimize::descend(objective, nullptr, convergence, algorithm, options, monitor, {});
}

}  // namespace assay
