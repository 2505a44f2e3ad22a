#include <algorithm>

#include "experiments/studies/analyze/analyze_study.h"
#include "experiments/studies/optimize/optimize_regret.h"
#include "experiments/studies/optimize/optimize_stream.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

// A generated stream has the objective and the batch in its families, which are set after these.
void add_problem_options(OptionList& list, OptimizeOptions& options) {
  ProblemStream& stream = options.stream;
  const auto for_files = [&options](const auto& value) {
    return
        [&options, &value] { return options.generates() ? Words() : OptionList::words_of(value); };
  };
  const auto set_objective = [&](const std::string& name) {
    options.objective = stream.before.objective = stream.after.objective =
        kObjectiveNames.parse(name);
  };
  const auto set_batch = [&](const std::string& rows) {
    options.batch = stream.before.batch = stream.after.batch = parse_word<int64_t>(rows);
  };
  list.input("file", options.input, "PATH",
             "A Matrix Market, LIBSVM, CSV, .npy or .npz file, or a folder of them")
      .positional()
      .required("stream,model")
      .excludes("stream");
  list.add("objective", "What to minimise", set_objective, for_files(options.objective))
      .one_of(names_in(kObjectiveNames))
      .required("stream,model");
  list.add("lambda", options.lambda, "The weight of the regularisation")
      .by_default("by the objective");
  list.input("rhs", options.rhs, "FILE", "The targets, one for each row");
  list.add("target", options.target, "A table's column of targets, by name or number")
      .shown_as("COLUMN");
  list.add("ignore", options.ignore, "A table's columns to leave out");
  list.add("batch", "Rows in a mini-batch; 0 takes them all", set_batch, for_files(options.batch))
      .as(OptionSpec::Type::Integer);
}

void add_stream_options(OptionList& list, OptimizeOptions& options) {
  const auto add_family = [&](const char* name, ProblemFamily& family, const char* help) {
    list.add(
            name, help, [&family](const std::string& text) { family = parse_family(text, family); },
            [&family] { return Words{format_family(family)}; })
        .shown_as("SETTINGS")
        .needs("stream")
        .recorded();
  };
  list.add(
          "stream", "Generate this many problems, in place of a file",
          [&options](const std::string& count) {
            options.stream.problems = parse_word<int>(count);
          },
          [&options] {
            return options.generates() ? OptionList::words_of(options.stream.problems) : Words();
          })
      .as(OptionSpec::Type::Integer)
      .by_default({})
      .recorded();
  add_family("before", options.stream.before, "The problems of the stream's first half");
  add_family("after", options.stream.after, "Those of its second half");
  list.add("drift", options.stream.drift, "The problems that a change of family is spread over")
      .needs("stream");
}

void add_layer_options(OptionList& list, OptimizeOptions& options) {
  list.input("model", options.model, "MODEL.onnx",
             "Fit each of its layers to its rounded inputs, in place of a file")
      .excludes("stream");
  add_samples_option(list, options.samples).needs("model");
  list.add("node", options.node, "The one layer to fit").by_default("every layer").needs("model");
  fields(list, options.images);
  fields(list, options.sequences);
}

void add_learning_options(OptionList& list, OptimizeOptions& options) {
  LearningSettings& learning = options.learning;
  list.add(
          "no-prior", "Start knowing nothing of which optimiser suits what",
          [&learning](const std::string& word) { learning.use_prior = !parse_word<bool>(word); },
          [&learning] { return OptionList::words_of(!learning.use_prior); })
      .as(OptionSpec::Type::Switch);
  list.add("exploration", learning.exploration,
           "How readily it tries an optimiser that it is unsure of, from 0 to 10");
  list.add("forgetting", learning.forgetting,
           "The share of its weight that a run loses with each later, similar one");
  list.add("feedback", options.feedback, "Which of a stream's runs the selector learns from");
  add_change_option(list, options.changes,
                    fmt::format("After AT problems, change one of: {}", kChangeableSettings));
  list.add("until", options.until, "End a stream after this many problems");
}

void score_field(Fields& f, std::string_view name, double& score, std::string_view help) {
  f.add(name, score, help);
  f.require([&] { return score >= 0 && score <= 1; }, "a score is not from 0 to 1");
}

void scores_field(Fields& f, std::string_view name, PerAlgorithm<double>& scores,
                  std::string_view help) {
  f.group(name, help, [&](Fields& g) {
    for (const auto each : kOptimizationAlgorithms)
      score_field(g, format_word(each), scores[index_of(each)], "From 0 to 1");
  });
}

void run_summary_fields(Fields& f, RunSummary& run) {
  using Points = std::vector<std::array<double, 3>>;
  const auto points = [&] {
    Points list;
    for (const auto& [passes, objective, error] : run.curve)
      list.push_back({passes, objective, error});
    return list;
  };
  const auto set_points = [&](const Points& list) {
    for (const auto& [passes, objective, error] : list)
      run.curve.push_back({passes, objective, error});
  };
  f.add("algorithm", run.algorithm, "The optimiser");
  f.derived("converged", [&] { return run.converged(); }, "Whether it reached the tolerance");
  f.add("diagnosis", run.diagnosis, "How it ended");
  f.add("finding", run.finding, "The same as a sentence, with figures");
  f.add("objective", run.objective, "The lowest value that it reached", NullIsInfinite);
  f.add("passes", run.passes, "Over the data");
  f.add("time_ms", run.time_ms, "That it took");
  f.add("cost", run.cost,
        "For regret: the passes to within the tolerance of the optimum, or twice the budget");
  score_field(f, "score", run.score, "1 − log(cost) / log(2 × budget)");
  f.converted("curve", points, set_points,
              "Up to 128 points: the passes, the objective and the error");
  f.add("refinement", run.refinement, "Of the steps that then polished the weights", LeftOutIfEmpty,
        [](Fields& g, Refinement& steps) {
          g.add("passes", steps.passes, "Over the data");
          g.add("converged", steps.converged,
                "Whether the weights are as accurate as a direct solver's");
        });
  f.require([&] { return run.passes >= 0 && run.cost >= 1; }, "a run has an impossible cost");
  f.require([&] { return std::ranges::is_sorted(run.curve, {}, &CurvePoint::passes); },
            "a curve runs backwards");
}

void check_outcome(const ProblemOutcome& problem) {
  const bool all_ran =
      std::ranges::equal(problem.runs, kOptimizationAlgorithms, {}, &RunSummary::algorithm);
  const bool chosen_ran = problem.runs.size() == 1 && problem.runs[0].algorithm == problem.chosen;
  require_intact(all_ran || (chosen_ran && !problem.oracle && !problem.regret),
                 "a problem lacks some of its runs");
  require_intact(problem.rows > 0 && problem.columns > 0 && problem.batch >= 0,
                 "a problem has an impossible size");
  require_intact(problem.tolerance > 0 && problem.tolerance < 1, "a tolerance is impossible");
  if (const auto& regret = problem.regret) {
    require_intact(std::min({regret->fixed_rule, regret->best_single, regret->adaptive}) >= 1,
                   "a regret is below 1");
  }
}

void regret_fields(Fields& f, RunningRegret& regret) {
  f.add("fixed_rule", regret.fixed_rule, "Of the rule of thumb");
  f.add("best_single", regret.best_single, "Of always using `best_algorithm`");
  f.add("adaptive", regret.adaptive, "Of the selector");
  f.add("best_algorithm", regret.best_algorithm, "Picked in hindsight");
}

void layer_fit_fields(Fields& f, LayerFit& fit) {
  f.add("node", fit.node, "Its `id`, as in other studies of the model");
  f.add("filter", fit.filter, "The output channel whose first weights are fitted");
  f.add("error_before", fit.error_before,
        "The relative RMS error that rounding the inputs gives its sums, on patches kept from the "
        "fit");
  f.add("error_after", fit.error_after, "The same with the chosen optimiser's solution");
  f.require([&] { return fit.error_before >= 0 && fit.error_after >= 0; },
            "a layer's error is negative");
}

void problem_fields(Fields& f, ProblemOutcome& problem) {
  f.add("name", problem.name, "Of its file or its node");
  f.add("layer", problem.layer, "If it is a model's: what the fit does for that layer",
        LeftOutIfEmpty, layer_fit_fields);
  f.add("objective", problem.objective, "What is minimised");
  f.add("rows", problem.rows, "Of the data");
  f.add("columns", problem.columns, "Of the data");
  f.add("batch", problem.batch, "0 for all rows");
  f.add("lambda", problem.lambda, "The weight of the regularisation");
  f.add("tolerance", problem.tolerance, "That a curve's error must reach");
  f.add("optimum", problem.optimum, "Where all ran, the objective that their errors are from",
        MayBeMissing);
  f.add("characteristics", problem.characteristics, "As the selector saw them");
  f.add("spectrum", problem.spectrum, "Up to 256 singular values, largest first");
  f.add("analysis_ms", problem.analysis_ms, "Finding the characteristics and choosing");
  f.add("chosen", problem.chosen, "The selector's optimiser, or the one that was asked for");
  f.add("reasoning", problem.reasoning, "Why");
  f.add("notes", problem.notes, "How the files were read");
  f.add("fixed_rule", problem.fixed_rule, "The rule of thumb's optimiser");
  f.add("oracle", problem.oracle, "The best, where all ran and one converged");
  f.add("regret", problem.regret, "Geometric means so far of a cost over the oracle's", Required,
        regret_fields);
  scores_field(f, "expected_scores", problem.expected_scores, "What the selector predicted");
  scores_field(f, "scores", problem.scores, "Each optimiser's mean, after this problem");
  f.add("runs", problem.runs, "The chosen optimiser's, or every one's", Required,
        run_summary_fields);
  if (f.reading()) check_outcome(problem);
}

void choice_map_fields(Fields& f, ChoiceMap& map) {
  f.add("problems_seen", map.problems_seen, "The index of the problem that it was made for");
  f.add("condition_numbers", map.condition_numbers, "Its columns");
  f.add("sparsities", map.sparsities, "Its rows");
  f.add("choices", map.choices, "Row by row");
  if (!f.reading()) return;
  require_intact(!map.choices.empty() &&
                     map.choices.size() == map.condition_numbers.size() * map.sparsities.size(),
                 "a map is not full");
  require_intact(std::ranges::is_sorted(map.condition_numbers) && map.condition_numbers[0] >= 1 &&
                     std::ranges::is_sorted(map.sparsities),
                 "a map's axes do not rise");
}

// What scripts would otherwise have to work out from the runs.
void stream_summary_fields(Fields& f, std::span<const ProblemOutcome> problems) {
  if (f.reading() || (f.writing() && problems.size() == 1)) return;
  std::vector<RunningRegret> recent = recent_regrets(problems);
  f.add("recent_regrets", recent,
        "Of a stream: for each problem, over the last 10, beside the whole stream's best single",
        Required, regret_fields);
  std::vector<PerformanceProfile> profiles = performance_profiles(problems);
  f.add("profiles", profiles, "Of a stream: performance profiles", Required,
        [](Fields& g, PerformanceProfile& profile) {
          g.add("name", profile.name, "An optimiser, `fixed rule` or `selector`");
          g.add("steps", profile.steps, "A regret, and the share of the problems solved within it");
        });
}

}  // namespace

void fields(OptionList& list, OptimizeOptions& options) {
  const auto set_algorithm = [&options](const std::string& name) {
    options.run_all = name == "all";
    if (options.run_all || name == "auto") return;
    options.algorithm = located_at("it takes auto, all or an optimiser",
                                   [&] { return kOptimizationAlgorithmNames.parse(name); });
  };
  const auto algorithm = [&options] {
    return options.algorithm ? OptionList::words_of(options.algorithm)
                             : Words{options.run_all ? "all" : "auto"};
  };
  Words algorithms = names_in(kOptimizationAlgorithmNames);
  algorithms.insert(algorithms.begin(), {"auto", "all"});
  add_problem_options(list, options);
  list.add("algorithm", "The optimiser to run", set_algorithm, algorithm)
      .one_of(algorithms)
      .recorded();
  list.add("budget", options.budget, "Passes over the data for each run").shown_as("N").recorded();
  list.add("tolerance", options.tolerance, "For convergence").by_default("by the objective");
  list.input("history", options.history, "FILE", "Learn from this file, and add to it")
      .as(OptionSpec::Type::Updated)
      .recorded();
  add_stream_options(list, options);
  add_learning_options(list, options);
  add_layer_options(list, options);
}

void fields(Fields& f, OptimizeResult& result) {
  std::vector<ProblemOutcome>& problems = result.problems;
  header_fields(f, "optimize", result.provenance);
  // The last problem's fields stand at the top level, where a single file's are looked for.
  if (f.writing() ? !problems.empty() : !f.has("problems")) {
    problem_fields(f, f.writing() ? problems.back() : problems.emplace_back());
  }
  if (f.describing()) {
    f.derived(
        "problems", [] { return std::vector<Json>(); },
        "Of a stream: each with the fields above, which are the last one's");
  } else if (f.writing() ? problems.size() != 1 : f.has("problems")) {
    f.add("problems", problems, "", Required, problem_fields);
  }
  f.add("budget", result.budget, "Passes for each run");
  // A stream that was stopped early may not have reached the change.
  f.converted(
      "regime_change",
      [&] {
        return result.regime_change < std::ssize(problems) ? result.regime_change : std::nullopt;
      },
      [&](std::optional<int64_t> index) { result.regime_change = index; },
      "The index of the first problem of a stream's second half");
  change_fields(f, result.changes);
  stream_summary_fields(f, problems);
  f.add("weights", result.weights, "For a single file or node, the chosen run's solution");
  f.add("model_notes", result.model_notes,
        "How a model's samples were prepared, and which layers cannot be fitted", LeftOutIfEmpty);
  f.add("maps", result.maps, "What the selector would choose for like problems", Required,
        choice_map_fields);
  if (!f.reading()) return;
  result.planned_problems = std::ssize(problems);
  for (const ChoiceMap& map : result.maps) {
    require_intact(map.problems_seen >= 0 && map.problems_seen <= result.planned_problems,
                   "a map is outside the stream");
  }
  for (const Change& change : result.changes) {
    require_intact(change.at >= 0 && change.at < result.planned_problems,
                   "a change is outside the stream");
  }
  require_intact(!result.problems.empty(), "it has no problem");
  require_intact(result.budget >= 1, "its budget is impossible");
  const int64_t change = result.regime_change.value_or(0);
  require_intact(change >= 0 && change < result.planned_problems,
                 "the change of regime is outside the stream");
  require_intact(std::ranges::is_sorted(result.maps, {}, &ChoiceMap::problems_seen),
                 "its maps are out of order");
  result.finished = true;
}

}  // namespace assay
