// Judges the optimiser selector.
//
//   assay-bench-selector RESULT.json...
//
// takes saved results in which every optimiser ran, such as those of `assay optimize FOLDER
// --save`, and judges each problem with a history of all the other files.
//
//   assay-bench-selector --learning SET
//
// measures how well it learns on generated problems. Each SET is a different sample of them. The
// selector's constants and prior come from set 0, so judge it on any other.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "assay/optimize/algorithm_selector.h"
#include "engine/optimize/varied_problems.h"
#include "experiments/studies/optimize/optimize_study.h"

namespace assay {
namespace {

using Chooser = std::function<OptimizationAlgorithm(const ProblemOutcome&)>;

ProblemTraits traits_of(const ProblemOutcome& problem) {
  return ProblemTraits::of(problem.objective, problem.rows, problem.columns, problem.batch);
}

OptimizationAlgorithm choose_without_its_file(const std::vector<ProblemOutcome>& problems,
                                              const ProblemOutcome& judged, bool use_prior) {
  AdaptiveAlgorithmSelector selector({.use_prior = use_prior});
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
  for (const bool use_prior : {true, false}) {
    judge(use_prior ? "selector, prior and other files" : "selector, other files alone", problems,
          [&](const ProblemOutcome& problem) {
            return choose_without_its_file(problems, problem, use_prior);
          });
  }
  judge("selector, prior alone", problems, [](const ProblemOutcome& problem) {
    return AdaptiveAlgorithmSelector().select_algorithm(problem.characteristics,
                                                        traits_of(problem));
  });
  judge("fixed rule", problems, &ProblemOutcome::fixed_rule);
  for (const OptimizationAlgorithm each : kOptimizationAlgorithms) {
    judge(fmt::format("always {}", title_of(each)), problems,
          [&](const ProblemOutcome&) { return each; });
  }
}

using Problems = std::vector<const SolvedProblem*>;

constexpr size_t kProblemsOfEachKind = 120;
constexpr size_t kFamilies = 48;
constexpr size_t kProblemsOfEachFamily = 40;
constexpr size_t kProblemsAfterChange = 30;
constexpr size_t kMixedProblemsSeen = 480;
constexpr size_t kMixedOrders = 6;
constexpr size_t kMostHeldOutAfterChange = 20;
// Far more than a set has of either, so that no two sets share a problem.
constexpr uint64_t kSetStride = 1'000'000;

/// The selector learns from the first, in order. It then chooses for the second, and is told
/// nothing more.
struct Episode {
  Problems seen;
  Problems held_out;
};

Problems shuffled(const std::vector<SolvedProblem>& problems, ProblemRandom& random) {
  Problems order;
  for (const SolvedProblem& problem : problems) {
    order.push_back(&problem);
    std::swap(order.back(), order[random.index(std::ssize(order))]);
  }
  return order;
}

// Every kind at once, in a random order.
std::vector<Episode> mixed_episodes(const std::vector<SolvedProblem>& problems,
                                    ProblemRandom& random) {
  std::vector<Episode> episodes;
  for (size_t i = 0; i < kMixedOrders; ++i) {
    const Problems order = shuffled(problems, random);
    const auto split = order.begin() + kMixedProblemsSeen;
    episodes.push_back({{order.begin(), split}, {split, order.end()}});
  }
  return episodes;
}

// Each kind comes after `repeats` others in turn, and is held out equally often.
std::vector<Episode> changing_episodes(const std::vector<std::vector<SolvedProblem>>& kinds,
                                       size_t repeats, ProblemRandom& random) {
  std::vector<Episode> episodes;
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    for (size_t repeat = 0; repeat < repeats; ++repeat) {
      const size_t earlier = (kind + 1 + random.index(std::ssize(kinds) - 1)) % kinds.size();
      Episode episode{shuffled(kinds[earlier], random), shuffled(kinds[kind], random)};
      Problems& later = episode.held_out;
      episode.seen.resize(kProblemsOfEachFamily);
      episode.seen.insert(episode.seen.end(), later.begin(), later.begin() + kProblemsAfterChange);
      later.erase(later.begin(), later.begin() + kProblemsAfterChange);
      later.resize(std::min(later.size(), kMostHeldOutAfterChange));
      episodes.push_back(std::move(episode));
    }
  }
  return episodes;
}

double log_regret(const SolvedProblem& problem, OptimizationAlgorithm algorithm) {
  return std::log(problem.costs[index_of(algorithm)] / std::ranges::min(problem.costs));
}

/// Means of the logarithm of regret.
struct EpisodeRegret {
  double held_out = 0;
  double favourite = 0;  ///< On the same problems, with exploration turned off.
  double learning = 0;   ///< Over the last kProblemsAfterChange that it saw, with its trials.
  PerAlgorithm<double> single{};
};

EpisodeRegret play_episode(const Episode& episode, bool use_prior, bool sees_all) {
  AdaptiveAlgorithmSelector selector({.use_prior = use_prior});
  const auto choose = [&](const SolvedProblem* problem) {
    return selector.select_algorithm_adaptive(problem->context.characteristics,
                                              problem->context.traits);
  };
  EpisodeRegret regret;
  size_t left = episode.seen.size();
  for (const SolvedProblem* problem : episode.seen) {
    const bool counts = left-- <= kProblemsAfterChange;
    // One that sees every run learns the same whatever it chooses.
    const auto chosen = counts || !sees_all ? choose(problem) : OptimizationAlgorithm();
    if (counts) regret.learning += log_regret(*problem, chosen) / kProblemsAfterChange;
    for (const OptimizationAlgorithm each : kOptimizationAlgorithms) {
      if (each != chosen && !sees_all) continue;
      selector.record_performance(each, problem->scores[index_of(each)],
                                  problem->context.characteristics, problem->context.traits);
    }
  }
  const double share = 1.0 / episode.held_out.size();
  for (const SolvedProblem* problem : episode.held_out) {
    regret.held_out += share * log_regret(*problem, choose(problem));
    for (const OptimizationAlgorithm each : kOptimizationAlgorithms) {
      regret.single[index_of(each)] += share * log_regret(*problem, each);
    }
  }
  selector.set_settings({.use_prior = use_prior, .exploration = 0});
  for (const SolvedProblem* problem : episode.held_out) {
    regret.favourite += share * log_regret(*problem, choose(problem));
  }
  return regret;
}

// "Gap closed" is for the choices of select_algorithm_adaptive(), some of which are trials, and "by
// favourite" for the same with no exploration. The best single optimiser is the best in hindsight
// over all the held-out problems. The standard error is over the episodes, and so leaves out the
// luck of the set itself.
void judge_learning(const std::vector<Episode>& episodes, bool use_prior, bool sees_all) {
  const auto count = static_cast<double>(episodes.size());
  EpisodeRegret mean;
  double mean_square = 0;
  for (const Episode& episode : episodes) {
    const EpisodeRegret regret = play_episode(episode, use_prior, sees_all);
    mean.held_out += regret.held_out / count;
    mean.favourite += regret.favourite / count;
    mean.learning += regret.learning / count;
    mean_square += regret.held_out * regret.held_out / count;
    for (size_t i = 0; i < mean.single.size(); ++i) mean.single[i] += regret.single[i] / count;
  }
  const double gap = std::ranges::min(mean.single);
  const double error = std::sqrt((mean_square - mean.held_out * mean.held_out) / (count - 1));
  fmt::print("  {:<9}{:<12}{:>8.3f}{:>13.3f}{:>7.0f}% ±{:>3.0f}{:>13.0f}%{:>16.3f}\n",
             use_prior ? "shipped" : "none", sees_all ? "all five" : "chosen run",
             std::exp(mean.held_out), std::exp(gap), 100 * (1 - mean.held_out / gap),
             100 * error / gap, 100 * (1 - mean.favourite / gap), std::exp(mean.learning));
}

void report_learning(std::string_view title, const std::vector<Episode>& episodes) {
  fmt::print("{} ({} episodes)\n  {:<9}{:<12}{:>8}{:>13}{:>13}{:>14}{:>16}\n", title,
             episodes.size(), "prior", "feedback", "regret", "best single", "gap closed",
             "by favourite", "while learning");
  judge_learning(episodes, false, false);
  judge_learning(episodes, false, true);
  judge_learning(episodes, true, false);
}

void measure_learning(uint64_t set) {
  std::vector<SolvedProblem> varied;
  std::vector<std::vector<SolvedProblem>> kinds(kVariedKinds);
  for (size_t i = 0; i < kVariedKinds * kProblemsOfEachKind; ++i) {
    varied.push_back(solve_varied_problem(set * kSetStride + i));
    kinds[i % kVariedKinds].push_back(varied.back());
  }
  std::vector<std::vector<SolvedProblem>> families(kFamilies);
  for (size_t family = 0; family < kFamilies; ++family) {
    for (uint32_t i = 0; i < kProblemsOfEachFamily; ++i) {
      families[family].push_back(solve_family_problem(set * kSetStride + family, i));
    }
  }
  constexpr size_t kChangesToEachFamily = 2;
  constexpr size_t kChangesToEachKind = 12;
  ProblemRandom random(set);
  report_learning(fmt::format("Varied problems of all kinds, after {}", kMixedProblemsSeen),
                  mixed_episodes(varied, random));
  report_learning(
      fmt::format("A stream's problems, {} after a change of family", kProblemsAfterChange),
      changing_episodes(families, kChangesToEachFamily, random));
  report_learning(fmt::format("Varied problems, {} after a change of kind", kProblemsAfterChange),
                  changing_episodes(kinds, kChangesToEachKind, random));
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  try {
    if (argc < 2) assay::refuse("usage: assay-bench-selector RESULT.json... | --learning SET");
    if (argc == 3 && std::string_view(argv[1]) == "--learning") {
      assay::measure_learning(assay::parse_word<uint32_t>(argv[2]));
      return 0;
    }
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
