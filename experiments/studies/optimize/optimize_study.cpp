#include "experiments/studies/optimize/optimize_study.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "assay/core/parallel.h"
#include "assay/core/timing.h"
#include "assay/optimize/algorithm_selector.h"
#include "assay/optimize/minimize.h"
#include "engine/formats/file.h"
#include "engine/optimize/run_history.h"
#include "experiments/studies/optimize/optimize_stream.h"

namespace assay {
namespace {

constexpr size_t kMostSpectrumValues = 256;
constexpr int64_t kMostChoiceMaps = 40;
// Condition numbers from 1 to 10⁶ by half decades, and sparsities from 0.05 to 0.95.
constexpr int kMapConditions = 13;
constexpr int kMapSparsities = 10;

std::vector<double> sample_of_spectrum(const std::vector<double>& spectrum) {
  if (spectrum.size() <= kMostSpectrumValues) return spectrum;
  std::vector<double> sample;
  sample.reserve(kMostSpectrumValues);
  for (size_t i = 0; i < kMostSpectrumValues; ++i) {
    sample.push_back(spectrum[i * (spectrum.size() - 1) / (kMostSpectrumValues - 1)]);
  }
  return sample;
}

ChoiceMap map_choices(const AdaptiveAlgorithmSelector& selector, const PosedProblem& like,
                      int64_t problems_seen) {
  ChoiceMap map{problems_seen, {}, {}, {}};
  for (int i = 0; i < kMapConditions; ++i) map.condition_numbers.push_back(std::pow(10, i / 2.0));
  for (int i = 0; i < kMapSparsities; ++i) map.sparsities.push_back((i + 0.5) / kMapSparsities);
  for (const double sparsity : map.sparsities) {
    for (const double condition : map.condition_numbers) {
      map.choices.push_back(selector.select_algorithm_adaptive(
          {.size = like.characteristics.size, .condition_number = condition, .sparsity = sparsity},
          ProblemTraits::of(like.problem)));
    }
  }
  return map;
}

/// Sums of the logarithms of regrets.
class RegretLedger {
 public:
  /// Fills in the oracle and the running regret, from a run of each algorithm.
  void settle(ProblemOutcome& outcome) {
    const RunSummary& best = *std::ranges::min_element(outcome.runs, {}, &RunSummary::cost);
    if (best.converged()) outcome.oracle = best.algorithm;
    const auto regret = [&](size_t i) { return std::log(outcome.runs[i].cost / best.cost); };
    for (size_t i = 0; i < single_.size(); ++i) single_[i] += regret(i);
    fixed_rule_ += regret(index_of(outcome.fixed_rule));
    adaptive_ += regret(index_of(outcome.chosen));
    ++problems_;
    const auto best_single = std::ranges::min_element(single_);
    outcome.regret = {std::exp(fixed_rule_ / problems_), std::exp(*best_single / problems_),
                      std::exp(adaptive_ / problems_),
                      kOptimizationAlgorithms[best_single - single_.begin()]};
  }

 private:
  PerAlgorithm<double> single_{};
  double fixed_rule_ = 0;
  double adaptive_ = 0;
  int problems_ = 0;
};

class OptimizeStudy {
 public:
  explicit OptimizeStudy(const OptimizeOptions& options)
      : options_(options), limits_{options.budget, options.tolerance, options.run.seed} {
    validate(limits_);
    std::error_code missing;
    is_stream_ = options.input.empty() || std::filesystem::is_directory(options.input, missing);
    if (is_stream_ && (options.algorithm || !options.rhs.empty())) {
      refuse("one algorithm, or a right-hand side, can be given only for a single file");
    }
    if (!options.target.empty() && !options.rhs.empty()) refuse("give either --target or --rhs");
    if (options.input.empty()) {
      if (!options.target.empty() || !options.ignore.empty())
        refuse("--target and --ignore need a table");
      validate(options.stream);
      result_.planned_problems = options.stream.problems;
      if (options.stream.problems > 1) result_.regime_change = regime_change_of(options.stream);
    } else {
      files_ = is_stream_ ? list_problem_files(options.input) : std::vector{options.input};
      result_.planned_problems = std::ssize(files_);
    }
    result_.budget = options.budget;
    result_.provenance = provenance_with(options);
    if (!options.history.empty()) recall_history();
  }

  OptimizeResult run(const Monitor& monitor,
                     const std::function<void(const OptimizeResult&)>& on_update) {
    const int64_t count = result_.planned_problems;
    const int64_t map_every = (count + kMostChoiceMaps - 1) / kMostChoiceMaps;
    for (int64_t index = 0; index < count; ++index) {
      const Monitor part = monitor.part(1.0 * index / count, (index + 1.0) / count);
      part.report("Analysing", 0);
      const PosedProblem posed =
          files_.empty() ? generate_stream_problem(options_, index)
                         : read_problem(files_[index], options_, runs_all(), part.part(0, 0));
      std::ranges::copy(posed.inputs, std::back_inserter(result_.provenance.inputs));
      if (index == 0) result_.maps.push_back(map_choices(selector_, posed, 0));
      result_.problems.push_back(solve(posed, part));
      result_.finished = index + 1 == count;
      if ((index + 1) % map_every == 0 || result_.finished) {
        result_.maps.push_back(map_choices(selector_, posed, index + 1));
      }
      if (on_update) on_update(result_);
    }
    return std::move(result_);
  }

 private:
  bool runs_all() const { return is_stream_ || options_.run_all; }

  // As in RecordedRun.
  std::string settings() const {
    const double tolerance = options_.tolerance.value_or(0);
    const bool is_default =
        !options_.tolerance ||
        (!options_.input.empty() && tolerance == default_tolerance(options_.objective));
    if (is_default && options_.budget == kDefaultPassBudget) return {};
    return fmt::format("budget={},tolerance={}", options_.budget,
                       is_default ? "default" : fmt::to_string(tolerance));
  }

  void recall_history() {
    const std::vector<RecordedRun> runs = read_history(options_.history);
    require_writable(options_.history);
    for (const RecordedRun& run : runs) {
      if (run.settings == settings()) learn(run);
    }
    const std::string hash = content_hash(runs.empty() ? "" : read_file(options_.history));
    result_.provenance.inputs.push_back({"history", options_.history.string(), hash});
  }

  void learn(const RecordedRun& run) {
    selector_.record_performance(run.algorithm, run.score, run.context.characteristics,
                                 run.context.traits);
  }

  ProblemOutcome choose(const PosedProblem& posed) const {
    const Problem& problem = posed.problem;
    const Stopwatch watch;
    const AlgorithmChoice choice =
        selector_.explain_choice(posed.characteristics, ProblemTraits::of(problem));
    ProblemOutcome outcome;
    outcome.analysis_ms = posed.analysis_ms + watch.elapsed_ms();
    outcome.name = posed.name;
    outcome.notes = posed.notes;
    outcome.objective = problem.objective;
    outcome.rows = problem.data.rows();
    outcome.columns = problem.data.columns();
    outcome.batch = problem.mini_batch() ? problem.batch : 0;
    outcome.lambda = problem.lambda;
    outcome.tolerance = options_.tolerance.value_or(default_tolerance(problem.objective));
    outcome.characteristics = posed.characteristics;
    outcome.spectrum = sample_of_spectrum(posed.spectrum);
    outcome.chosen = options_.algorithm.value_or(choice.algorithm);
    outcome.fixed_rule = posed.fixed_rule;
    outcome.expected_scores = choice.expected_scores;
    if (options_.algorithm) {
      outcome.reasoning = fmt::format("The request was for {}. ", title_of(outcome.chosen));
    }
    outcome.reasoning += choice.reasoning;
    return outcome;
  }

  ProblemOutcome solve(const PosedProblem& posed, const Monitor& monitor) {
    ProblemOutcome outcome = choose(posed);
    const double share = runs_all() ? 1.0 / kOptimizationAlgorithms.size() : 1;
    std::vector<RecordedRun> lessons;
    for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
      const bool chosen = algorithm == outcome.chosen;
      if (!chosen && !runs_all()) continue;
      const double done = share * outcome.runs.size();
      MinimizeOptions limits = limits_;
      limits.refine = chosen && !is_stream_;
      Solution solution =
          minimize(posed.problem, algorithm, limits, monitor.part(done, done + share));
      if (chosen && !is_stream_) result_.weights = std::move(solution.weights);
      if (chosen || !is_stream_) {
        lessons.push_back({algorithm,
                           solution.summary.score,
                           {posed.characteristics, ProblemTraits::of(posed.problem)},
                           settings()});
      }
      outcome.runs.push_back(std::move(solution.summary));
    }
    for (const RecordedRun& lesson : lessons) learn(lesson);
    if (!options_.history.empty()) append_history(options_.history, lessons);
    for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
      outcome.scores[index_of(algorithm)] = selector_.get_algorithm_score(algorithm);
    }
    if (runs_all()) ledger_.settle(outcome);
    return outcome;
  }

  const OptimizeOptions& options_;
  MinimizeOptions limits_;
  bool is_stream_ = false;
  std::vector<std::filesystem::path> files_;
  AdaptiveAlgorithmSelector selector_;
  RegretLedger ledger_;
  OptimizeResult result_;
};

}  // namespace

OptimizeResult run_optimize(const OptimizeOptions& options, const Monitor& monitor,
                            const std::function<void(const OptimizeResult&)>& on_update) {
  OptimizeResult result;
  with_threads(options.run.threads,
               [&] { result = OptimizeStudy(options).run(monitor, on_update); });
  return result;
}

Study define_optimize() {
  return make_study<OptimizeOptions>(
      {"optimize", "Choose an optimiser for a problem, and learn from how it fares",
       "--stream 40 --after objective=hinge"},
      [](const auto& options, const Monitor& monitor) { return run_optimize(options, monitor); });
}

}  // namespace assay
