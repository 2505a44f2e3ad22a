// Judges the optimiser selector on saved results in which every optimiser ran, such as those of
// `assay optimize FOLDER --save`. Each problem is judged with a history of all the other files.
//
//   assay-bench-selector RESULT.json...

#include <cmath>

#include "assay/optimize/algorithm_selector.h"
#include "experiments/studies/optimize/optimize_study.h"

namespace assay {
namespace {

using Chooser = std::function<OptimizationAlgorithm(const ProblemOutcome&)>;

ProblemTraits traits_of(const ProblemOutcome& problem) {
  return ProblemTraits::of(problem.objective, problem.rows, problem.columns, problem.batch);
}

OptimizationAlgorithm choose_without_its_file(const std::vector<ProblemOutcome>& problems,
                                              const ProblemOutcome& judged) {
  AdaptiveAlgorithmSelector selector;
  for (const ProblemOutcome& other : problems) {
    if (other.name == judged.name) continue;
    for (const RunSummary& run : other.runs) {
      selector.record_performance(run.algorithm, run.score, other.characteristics,
                                  traits_of(other));
    }
  }
  return selector.select_algorithm_adaptive(judged.characteristics, traits_of(judged));
}

// Problems that nothing solves are left out, since they would give every choice a regret of 1.
void judge(std::string_view label, const std::vector<ProblemOutcome>& problems,
           const Chooser& choose) {
  double log_regret = 0;
  int solvable = 0;
  int solved = 0;
  for (const ProblemOutcome& problem : problems) {
    if (!problem.oracle) continue;
    const RunSummary& run = problem.runs[index_of(choose(problem))];
    log_regret += std::log(run.cost / problem.runs[index_of(*problem.oracle)].cost);
    ++solvable;
    solved += run.converged();
  }
  fmt::print("{:<34}{:>7.3f}{:>6} of {}\n", label, std::exp(log_regret / solvable), solved,
             solvable);
}

void compare_choosers(const std::vector<ProblemOutcome>& problems) {
  fmt::print("{} problems\n{:<34}{:>7}  solved\n", problems.size(), "", "regret");
  judge("selector, other files as history", problems,
        [&](const ProblemOutcome& problem) { return choose_without_its_file(problems, problem); });
  judge("selector, prior alone", problems, [](const ProblemOutcome& problem) {
    return AdaptiveAlgorithmSelector().select_algorithm(problem.characteristics,
                                                        traits_of(problem));
  });
  judge("fixed rule", problems, &ProblemOutcome::fixed_rule);
  for (const OptimizationAlgorithm each : kOptimizationAlgorithms) {
    judge(fmt::format("always {}", title_of(each)), problems,
          [&](const ProblemOutcome&) { return each; });
  }
  int cheaper = 0;
  double choosing_ms = 0;
  double solving_ms = 0;
  for (const ProblemOutcome& problem : problems) {
    const double run_ms = problem.runs[index_of(problem.chosen)].time_ms;
    cheaper += problem.analysis_ms < run_ms;
    choosing_ms += problem.analysis_ms;
    solving_ms += run_ms;
  }
  fmt::print("Choosing took {:.0f} ms and the chosen runs {:.0f} ms. It was the quicker on {}.\n",
             choosing_ms, solving_ms, cheaper);
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  try {
    if (argc < 2) assay::refuse("usage: assay-bench-selector RESULT.json...");
    std::vector<assay::ProblemOutcome> problems;
    for (const char* path : std::span(argv + 1, argc - 1)) {
      for (assay::ProblemOutcome& problem : assay::load_as<assay::OptimizeResult>(path).problems) {
        if (!problem.regret) assay::refuse("{}: not every optimiser ran", path);
        problems.push_back(std::move(problem));
      }
    }
    assay::compare_choosers(problems);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
