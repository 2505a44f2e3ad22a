#include "experiments/studies/optimize/optimize_regret.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace assay {
namespace {

bool all_ran_on(const ProblemOutcome& problem) {
  return problem.runs.size() == kOptimizationAlgorithms.size();
}

template <class Choose>
double mean_regret(std::span<const ProblemOutcome> problems, const Choose& choose) {
  double sum = 0;
  for (const ProblemOutcome& problem : problems) {
    sum += std::log(regret_of(problem, std::invoke(choose, problem)));
  }
  return problems.empty() ? 1 : std::exp(sum / problems.size());
}

template <class Choose>
PerformanceProfile profile_of(std::string name, std::span<const ProblemOutcome> problems,
                              const Choose& choose) {
  std::map<double, int> counts{{1, 0}};
  for (const ProblemOutcome& problem : problems) {
    const OptimizationAlgorithm algorithm = std::invoke(choose, problem);
    if (all_ran_on(problem) && problem.runs[index_of(algorithm)].converged()) {
      ++counts[regret_of(problem, algorithm)];
    }
  }
  PerformanceProfile profile{std::move(name)};
  double solved = 0;
  for (const auto& [regret, count] : counts) {
    solved += count;
    profile.steps.push_back({regret, solved / std::max<size_t>(problems.size(), 1)});
  }
  return profile;
}

}  // namespace

double regret_of(const ProblemOutcome& problem, OptimizationAlgorithm algorithm) {
  if (!all_ran_on(problem)) return 1;
  return problem.runs[index_of(algorithm)].cost /
         std::ranges::min_element(problem.runs, {}, &RunSummary::cost)->cost;
}

RunningRegret regret_over(std::span<const ProblemOutcome> problems,
                          std::optional<OptimizationAlgorithm> single) {
  const auto of_always = [&](OptimizationAlgorithm algorithm) {
    return mean_regret(problems, [=](const ProblemOutcome&) { return algorithm; });
  };
  if (!single) single = std::ranges::min(kOptimizationAlgorithms, {}, of_always);
  return {mean_regret(problems, &ProblemOutcome::fixed_rule), of_always(*single),
          mean_regret(problems, &ProblemOutcome::chosen), *single};
}

std::vector<RunningRegret> recent_regrets(std::span<const ProblemOutcome> problems) {
  const OptimizationAlgorithm single = regret_over(problems).best_algorithm;
  std::vector<RunningRegret> regrets;
  for (size_t seen = 1; seen <= problems.size(); ++seen) {
    regrets.push_back(
        regret_over(problems.first(seen).last(std::min(seen, kRecentProblems)), single));
  }
  return regrets;
}

double PerformanceProfile::share_within(double regret) const {
  double within = 0;
  for (const auto& [from, share] : steps) {
    if (from <= regret) within = share;
  }
  return within;
}

std::vector<PerformanceProfile> performance_profiles(std::span<const ProblemOutcome> problems) {
  std::vector<PerformanceProfile> profiles;
  profiles.reserve(kOptimizationAlgorithms.size() + 2);
  for (const OptimizationAlgorithm each : kOptimizationAlgorithms) {
    profiles.push_back(
        profile_of(format_word(each), problems, [=](const ProblemOutcome&) { return each; }));
  }
  profiles.push_back(profile_of("fixed rule", problems, &ProblemOutcome::fixed_rule));
  profiles.push_back(profile_of("selector", problems, &ProblemOutcome::chosen));
  return profiles;
}

std::vector<StreamMark> marks_of(const OptimizeResult& result) {
  std::map<int64_t, std::string> labels;
  if (result.regime_change) labels[*result.regime_change] = "second half";
  for (const Change& change : result.changes) {
    std::string& label = labels[change.at];
    label += (label.empty() ? "" : ", ") + change.label();
  }
  std::vector<StreamMark> marks;
  marks.reserve(labels.size());
  for (auto& [at, label] : labels) marks.push_back({at, std::move(label)});
  return marks;
}

}  // namespace assay
