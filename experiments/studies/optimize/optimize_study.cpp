#include "experiments/studies/optimize/optimize_study.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "assay/core/parallel.h"
#include "assay/core/timing.h"
#include "assay/optimize/minimize.h"
#include "engine/formats/file.h"
#include "engine/optimize/run_history.h"
#include "experiments/studies/optimize/optimize_layers.h"
#include "experiments/studies/optimize/optimize_stream.h"

namespace assay {
namespace {

constexpr size_t kMostSpectrumValues = 256;
constexpr int64_t kMostChoiceMaps = 200;
// Condition numbers from 1 to 10⁶ by half decades, and sparsities from 0.05 to 0.95.
constexpr int kMapConditions = 13;
constexpr int kMapSparsities = 10;
// A result with one problem is that of a single file.
constexpr int64_t kLeastStreamProblems = 2;
// Of the progress bar, for running a model on its samples.
constexpr double kLayerSamplingShare = 0.3;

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
  std::vector<TensorCharacteristics> cells;
  for (const double sparsity : map.sparsities) {
    for (const double condition : map.condition_numbers) {
      cells.push_back(
          {.size = like.characteristics.size, .condition_number = condition, .sparsity = sparsity});
    }
  }
  // The middle of its cell may lie across a border from the problem itself.
  const TensorCharacteristics& own = like.characteristics;
  const double half_decades = std::round(2 * std::log10(own.condition_number));
  const int column = half_decades < kMapConditions ? static_cast<int>(std::max(half_decades, 0.0))
                                                   : kMapConditions - 1;
  const int row = std::min(static_cast<int>(own.sparsity * kMapSparsities), kMapSparsities - 1);
  cells.at(row * kMapConditions + column) = own;
  map.choices = selector.choices_around({own, ProblemTraits::of(like.problem)}, cells);
  return map;
}

/// All that a change can alter.
struct Steerable {
  AdaptiveAlgorithmSelector selector;
  Feedback feedback{};
  std::optional<ProblemSource> source{};

  void apply(const Change& change) {
    const auto& [at, name, value] = change;
    LearningSettings learning = selector.settings();
    if (name == "exploration" || name == "forgetting") {
      (name == "exploration" ? learning.exploration : learning.forgetting) =
          parse_word<double>(value);
      selector.set_settings(learning);
    } else if (name == "no-prior") {
      learning.use_prior = !parse_word<bool>(value);
      selector.set_settings(learning);
    } else if (name == "feedback") {
      feedback = parse_word<Feedback>(value);
    } else if (name == "history") {
      if (value != "wipe") refuse("write history=wipe");
      // Only what it has learnt goes. A history file keeps its runs.
      selector = AdaptiveAlgorithmSelector(learning);
    } else if (!source || (name != "drift" && !names_family_setting(name))) {
      refuse("\"{}\" cannot be changed. These can: {}", name, kChangeableSettings);
    } else {
      source->apply(change);
    }
  }
};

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
  OptimizeStudy(const OptimizeOptions& options, const Monitor& monitor)
      : options_(options),
        limits_{options.budget, options.tolerance, options.run.seed},
        state_{AdaptiveAlgorithmSelector(options.learning), options.feedback},
        is_stream_(options.is_stream()) {
    validate(limits_);
    check_source();
    result_.budget = options.budget;
    result_.provenance = provenance_with(options);
    if (options.generates()) state_.source.emplace(options.stream);
    if (!options.input.empty())
      files_ = is_stream_ ? list_problem_files(options.input) : std::vector{options.input};
    check_steering();
    if (!options.history.empty()) recall_history();
    if (!options.model.empty()) {
      layers_.emplace(options, result_.provenance, monitor);
      result_.model_notes = layers_->notes();
    }
    result_.planned_problems = layers_         ? layers_->count()
                               : state_.source ? options.stream.problems
                                               : std::ssize(files_);
    for (const Change& change : options.changes) {
      if (change.at < result_.planned_problems) continue;
      refuse("{}: there are only {} problems", flag_for(change), result_.planned_problems);
    }
  }

  OptimizeResult run(const Monitor& monitor,
                     const std::function<void(const OptimizeResult&)>& on_update,
                     Steering* steering) {
    ChangeFeed feed(options_.changes, steering, [this](const Change& each) { state_.apply(each); });
    const auto publish = [&] {
      note_changes(feed);
      if (on_update) on_update(result_);
    };
    const int64_t count =
        std::min<int64_t>(result_.planned_problems, options_.until.value_or(INT_MAX));
    for (int64_t index = 0; index < count; ++index) {
      if (!feed.prepare_step(index, monitor, publish) && index >= kLeastStreamProblems) break;
      take_problem(index, monitor.part(1.0 * index / count, (index + 1.0) / count));
      if (index + 1 < count) publish();
    }
    const int64_t done = std::ssize(result_.problems);
    if (done < result_.planned_problems) {
      result_.provenance.options["until"] = std::to_string(done);
    }
    result_.finished = true;
    publish();
    return std::move(result_);
  }

 private:
  bool runs_all() const { return is_stream_ || options_.run_all; }

  static std::string flag_for(const Change& change) {
    return fmt::format("--change {}:{}", change.at, change.label());
  }

  void check_source() const {
    const bool has_model = !options_.model.empty();
    if (has_model && !options_.input.empty()) refuse("give either a file or --model");
    if (!has_model && !options_.node.empty()) refuse("--node requires --model");
    if (has_model && options_.samples.empty())
      refuse("a layer's problem is made from its real inputs, so --model requires --samples");
    if (has_model && options_.objective != ObjectiveKind::LeastSquares)
      refuse("a layer's problem is one of least squares, so --model takes no other --objective");
    if (is_stream_ && options_.algorithm)
      refuse("one algorithm can be given only for a single file, or with --node");
    if (!options_.rhs.empty() && (is_stream_ || has_model))
      refuse("a right-hand side can be given only for a single file");
    if (!options_.target.empty() && !options_.rhs.empty()) refuse("give either --target or --rhs");
    if (options_.input.empty() && (!options_.target.empty() || !options_.ignore.empty()))
      refuse("--target and --ignore need a table");
  }

  // A slip in a late change would otherwise cost all the runs before it.
  void check_steering() const {
    if (!is_stream_ && (!options_.changes.empty() || options_.until)) {
      refuse("--change and --until need a stream, a folder, or a model without --node");
    }
    if (options_.until && *options_.until < kLeastStreamProblems) {
      refuse("--until takes at least {} problems", kLeastStreamProblems);
    }
    Steerable trial = state_;
    for (const Change& change : options_.changes) {
      located_at(flag_for(change), [&] { trial.apply(change); });
    }
  }

  void note_changes(const ChangeFeed& feed) {
    const int64_t done = std::ssize(result_.problems);
    result_.changes = feed.applied();
    result_.refusals = feed.refusals();
    if (state_.source) {
      result_.regime_change = state_.source->regime_change();
      // A change made now would replace a turn that is due now.
      result_.family = state_.source->destination(done - 1);
    }
    if (result_.finished) {
      // What came after the last problem changed nothing.
      std::erase_if(result_.changes, [&](const Change& change) { return change.at >= done; });
      if (result_.regime_change >= done) result_.regime_change.reset();
      result_.planned_problems = done;
    }
    record_changes(result_.provenance, result_.changes);
  }

  PosedProblem pose(int64_t index, const Monitor& monitor) const {
    if (state_.source) return state_.source->generate(options_, index);
    if (layers_) return layers_->pose(options_, index, runs_all(), monitor);
    return read_problem(files_[index], options_, runs_all(), monitor);
  }

  void take_problem(int64_t index, const Monitor& monitor) {
    monitor.report("Analysing", 0);
    const PosedProblem posed = pose(index, monitor.part(0, 0));
    std::ranges::copy(posed.inputs, std::back_inserter(result_.provenance.inputs));
    const int64_t map_every = (result_.planned_problems + kMostChoiceMaps - 1) / kMostChoiceMaps;
    if (index % map_every == 0) result_.maps.push_back(map_choices(state_.selector, posed, index));
    result_.problems.push_back(solve(posed, monitor));
  }

  // As in RecordedRun.
  std::string settings() const {
    const double tolerance = options_.tolerance.value_or(0);
    const bool is_default =
        !options_.tolerance ||
        (!options_.generates() && tolerance == default_tolerance(options_.objective));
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
    state_.selector.record_performance(run.algorithm, run.score, run.context.characteristics,
                                       run.context.traits);
  }

  ProblemOutcome choose(const PosedProblem& posed) const {
    const Problem& problem = posed.problem;
    const Stopwatch watch;
    const AlgorithmChoice choice =
        state_.selector.explain_choice(posed.characteristics, ProblemTraits::of(problem));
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
    outcome.fixed_rule = fixed_rule_algorithm(posed.characteristics);
    outcome.expected_scores = choice.expected_scores;
    if (options_.algorithm) {
      outcome.reasoning = fmt::format("The request was for {}. ", title_of(outcome.chosen));
    }
    outcome.reasoning += choice.reasoning;
    return outcome;
  }

  ProblemOutcome solve(const PosedProblem& posed, const Monitor& monitor) {
    ProblemOutcome outcome = choose(posed);
    MinimizeOptions limits = limits_;
    // Finding the optimum counts as one more run.
    const double share = runs_all() ? 1.0 / (kOptimizationAlgorithms.size() + 1) : 1;
    if (runs_all()) {
      const Optimum optimum = find_optimum(posed.problem, limits, monitor.part(0, share));
      limits.optimum = outcome.optimum = optimum.value;
      if (!optimum.is_proven) {
        outcome.notes.emplace_back(
            "The optimum could not be proved, so distances are from the lowest value found.");
      }
    }
    std::vector<RecordedRun> lessons;
    for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
      const bool chosen = algorithm == outcome.chosen;
      if (!chosen && !runs_all()) continue;
      const double done = runs_all() ? share * (outcome.runs.size() + 1) : 0;
      limits.refine = chosen && !is_stream_;
      Solution solution =
          minimize(posed.problem, algorithm, limits, monitor.part(done, done + share));
      if (chosen && posed.judge) outcome.layer = posed.judge(solution.weights);
      if (chosen && !is_stream_) result_.weights = std::move(solution.weights);
      if (chosen || !is_stream_ || state_.feedback == Feedback::All) {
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
      outcome.scores[index_of(algorithm)] = state_.selector.get_algorithm_score(algorithm);
    }
    if (runs_all()) ledger_.settle(outcome);
    return outcome;
  }

  const OptimizeOptions& options_;
  MinimizeOptions limits_;
  Steerable state_;
  bool is_stream_;
  std::vector<std::filesystem::path> files_;
  std::optional<LayerProblemSource> layers_;
  RegretLedger ledger_;
  OptimizeResult result_;
};

}  // namespace

bool OptimizeOptions::is_stream() const {
  std::error_code missing;
  return input.empty() ? node.empty() : std::filesystem::is_directory(input, missing);
}

OptimizeResult run_optimize(const OptimizeOptions& options, const Monitor& monitor,
                            const std::function<void(const OptimizeResult&)>& on_update,
                            Steering* steering) {
  OptimizeResult result;
  const double prepared = options.model.empty() ? 0 : kLayerSamplingShare;
  with_threads(options.run.threads, [&] {
    result = OptimizeStudy(options, monitor.part(0, prepared))
                 .run(monitor.part(prepared, 1), on_update, steering);
  });
  return result;
}

Study define_optimize() {
  return make_study<OptimizeOptions>(
      {"optimize", "Choose an optimiser for a problem, and learn from how it fares",
       "--stream 40 --after objective=hinge"},
      [](const auto& options, const Monitor& monitor) { return run_optimize(options, monitor); });
}

}  // namespace assay
