#include "experiments/studies/optimize/optimize_file.h"

#include <algorithm>

#include "experiments/studies/analyze/analyze_file.h"
#include "experiments/studies/json_fields.h"

namespace assay {
namespace {

std::string optimizer_name(OptimizationAlgorithm algorithm) {
  return std::string(kOptimizationAlgorithmNames.name(algorithm));
}

OptimizationAlgorithm read_optimizer(const Json& field) {
  return kOptimizationAlgorithmNames.parse(field.get<std::string>());
}

Json scores_to_json(const PerAlgorithm<double>& scores) {
  Json fields;
  for (const auto each : kOptimizationAlgorithms) {
    fields[optimizer_name(each)] = scores[index_of(each)];
  }
  return fields;
}

double read_optimizer_score(const Json& field) {
  require_intact(field.get<double>() >= 0 && field.get<double>() <= 1,
                 "a score is not from 0 to 1");
  return field;
}

PerAlgorithm<double> read_optimizer_scores(const Json& fields) {
  PerAlgorithm<double> scores{};
  for (const auto each : kOptimizationAlgorithms) {
    scores[index_of(each)] = read_optimizer_score(fields.at(optimizer_name(each)));
  }
  return scores;
}

Json summary_to_json(const RunSummary& run) {
  Json curve = Json::array();
  for (const CurvePoint& point : run.curve) {
    curve.push_back({point.passes, point.objective, point.error});
  }
  Json json = {{"algorithm", optimizer_name(run.algorithm)},
               {"converged", run.converged()},
               {"objective", run.objective},
               {"passes", run.passes},
               {"time_ms", run.time_ms},
               {"diagnosis", kDiagnosisNames.name(run.diagnosis)},
               {"finding", run.finding},
               {"cost", run.cost},
               {"score", run.score},
               {"curve", curve}};
  if (const auto& refinement = run.refinement) {
    json["refinement"] = {{"passes", refinement->passes}, {"converged", refinement->converged}};
  }
  return json;
}

RunSummary read_run_summary(const Json& fields) {
  RunSummary run{read_optimizer(fields.at("algorithm")),
                 kDiagnosisNames.parse(fields.at("diagnosis").get<std::string>()),
                 fields.at("finding"),
                 read_number(fields.at("objective")),
                 fields.at("passes"),
                 fields.at("time_ms"),
                 fields.at("cost"),
                 read_optimizer_score(fields.at("score")),
                 {}};
  for (const Json& point : fields.at("curve")) {
    run.curve.push_back({point.at(0), point.at(1), point.at(2)});
  }
  if (const auto found = fields.find("refinement"); found != fields.end()) {
    run.refinement = Refinement{found->at("passes"), found->at("converged")};
  }
  require_intact(run.passes >= 0 && run.cost >= 1, "a run has an impossible cost");
  require_intact(std::ranges::is_sorted(run.curve, {}, &CurvePoint::passes),
                 "a curve runs backwards");
  return run;
}

Json running_regret_to_json(const RunningRegret& regret) {
  return {{"fixed_rule", regret.fixed_rule},
          {"best_single", regret.best_single},
          {"adaptive", regret.adaptive},
          {"best_algorithm", optimizer_name(regret.best_algorithm)}};
}

Json outcome_to_json(const ProblemOutcome& problem) {
  Json runs = Json::array();
  for (const RunSummary& run : problem.runs) runs.push_back(summary_to_json(run));
  return {{"name", problem.name},
          {"objective", kObjectiveNames.name(problem.objective)},
          {"rows", problem.rows},
          {"columns", problem.columns},
          {"batch", problem.batch},
          {"lambda", problem.lambda},
          {"tolerance", problem.tolerance},
          {"characteristics", to_json(problem.characteristics)},
          {"analysis_ms", problem.analysis_ms},
          {"chosen", optimizer_name(problem.chosen)},
          {"reasoning", problem.reasoning},
          {"notes", problem.notes},
          {"fixed_rule", optimizer_name(problem.fixed_rule)},
          {"oracle", problem.oracle ? Json(optimizer_name(*problem.oracle)) : Json()},
          {"regret", problem.regret ? running_regret_to_json(*problem.regret) : Json()},
          {"expected_scores", scores_to_json(problem.expected_scores)},
          {"scores", scores_to_json(problem.scores)},
          {"runs", runs},
          {"spectrum", problem.spectrum}};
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

ProblemOutcome read_outcome(const Json& fields) {
  ProblemOutcome problem;
  fields.at("name").get_to(problem.name);
  problem.objective = kObjectiveNames.parse(fields.at("objective").get<std::string>());
  problem.rows = fields.at("rows");
  problem.columns = fields.at("columns");
  problem.batch = fields.at("batch");
  problem.lambda = fields.at("lambda");
  problem.tolerance = fields.at("tolerance");
  problem.characteristics = read_characteristics(fields.at("characteristics"));
  fields.at("spectrum").get_to(problem.spectrum);
  problem.analysis_ms = fields.at("analysis_ms");
  problem.chosen = read_optimizer(fields.at("chosen"));
  problem.fixed_rule = read_optimizer(fields.at("fixed_rule"));
  fields.at("reasoning").get_to(problem.reasoning);
  fields.at("notes").get_to(problem.notes);
  problem.expected_scores = read_optimizer_scores(fields.at("expected_scores"));
  problem.scores = read_optimizer_scores(fields.at("scores"));
  for (const Json& run : fields.at("runs")) problem.runs.push_back(read_run_summary(run));
  if (!fields.at("oracle").is_null()) problem.oracle = read_optimizer(fields["oracle"]);
  if (const Json& regret = fields.at("regret"); !regret.is_null()) {
    problem.regret = {regret.at("fixed_rule"), regret.at("best_single"), regret.at("adaptive"),
                      read_optimizer(regret.at("best_algorithm"))};
  }
  check_outcome(problem);
  return problem;
}

Json choice_map_to_json(const ChoiceMap& map) {
  Json choices = Json::array();
  for (const auto choice : map.choices) choices.push_back(optimizer_name(choice));
  return {{"problems_seen", map.problems_seen},
          {"condition_numbers", map.condition_numbers},
          {"sparsities", map.sparsities},
          {"choices", choices}};
}

ChoiceMap read_choice_map(const Json& fields, int64_t problems) {
  ChoiceMap map;
  map.problems_seen = fields.at("problems_seen");
  fields.at("condition_numbers").get_to(map.condition_numbers);
  fields.at("sparsities").get_to(map.sparsities);
  for (const Json& choice : fields.at("choices")) map.choices.push_back(read_optimizer(choice));
  require_intact(!map.choices.empty() &&
                     map.choices.size() == map.condition_numbers.size() * map.sparsities.size(),
                 "a map is not full");
  require_intact(std::ranges::is_sorted(map.condition_numbers) && map.condition_numbers[0] >= 1 &&
                     std::ranges::is_sorted(map.sparsities),
                 "a map's axes do not rise");
  require_intact(map.problems_seen >= 0 && map.problems_seen <= problems,
                 "a map is outside the stream");
  return map;
}

}  // namespace

// The last problem's fields stand at the top level, where a single file's are looked for.
Json to_json(const OptimizeResult& result) {
  Json json = result_header("optimize", result.provenance);
  if (!result.problems.empty()) json.update(outcome_to_json(result.problems.back()));
  json["budget"] = result.budget;
  // A stream that was stopped early may not have reached the change.
  const bool changed = result.regime_change < std::ssize(result.problems);
  json["regime_change"] = changed ? value_or_null(result.regime_change) : Json();
  json["weights"] = result.weights;
  if (result.problems.size() != 1) {
    Json& problems = json["problems"] = Json::array();
    for (const auto& problem : result.problems) problems.push_back(outcome_to_json(problem));
  }
  Json& maps = json["maps"] = Json::array();
  for (const ChoiceMap& map : result.maps) maps.push_back(choice_map_to_json(map));
  return json;
}

OptimizeResult optimize_result_from_json(const Json& json) {
  OptimizeResult result;
  result.provenance = read_result_header(json, "optimize");
  read_result_fields([&] {
    if (json.contains("problems")) {
      for (const Json& fields : json["problems"]) result.problems.push_back(read_outcome(fields));
    } else {
      result.problems.push_back(read_outcome(json));
    }
    result.planned_problems = std::ssize(result.problems);
    result.budget = json.at("budget");
    result.regime_change = read_optional<int64_t>(json.at("regime_change"));
    json.at("weights").get_to(result.weights);
    for (const Json& map : json.at("maps")) {
      result.maps.push_back(read_choice_map(map, result.planned_problems));
    }
  });
  require_intact(!result.problems.empty(), "it has no problem");
  require_intact(result.budget >= 1, "its budget is impossible");
  const int64_t change = result.regime_change.value_or(0);
  require_intact(change >= 0 && change < result.planned_problems,
                 "the change of regime is outside the stream");
  require_intact(std::ranges::is_sorted(result.maps, {}, &ChoiceMap::problems_seen),
                 "its maps are out of order");
  result.finished = true;
  return result;
}

OptimizeResult load_optimize_result(const std::filesystem::path& path) {
  const Json json = load_result(path);
  return located_at(path.string(), [&] { return optimize_result_from_json(json); });
}

}  // namespace assay
