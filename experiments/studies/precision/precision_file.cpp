#include "experiments/studies/precision/precision_file.h"

#include <cmath>

#include "experiments/studies/analyze/analyze_file.h"
#include "experiments/studies/graph_file.h"
#include "experiments/studies/json_fields.h"

namespace assay {
namespace {

void write_timing(const std::optional<Timing>& timing, const std::string& prefix, Json& fields) {
  fields[prefix + "time_ms"] = timing ? Json(timing->median_ms) : Json();
  fields[prefix + "noise_ms"] = timing ? Json(timing->noise_ms) : Json();
}

std::optional<Timing> read_timing(const Json& fields, const std::string& prefix) {
  const Json& time = fields.at(prefix + "time_ms");
  if (time.is_null()) return std::nullopt;
  return Timing{time, read_number(fields.at(prefix + "noise_ms"))};
}

Scheme read_scheme(const Json& field) { return kPlannedSchemes.parse(field.get<std::string>()); }

ConvolutionAlgorithm read_algorithm(const Json& fields) {
  return kConvolutionAlgorithmNames.parse(fields.at("algorithm").get<std::string>());
}

Json point_to_json(const PlanPoint& point) {
  Json fields{{"loss", point.loss},
              {"speedup", point.speedup},
              {"int8_mac_share", point.int8_mac_share},
              {"int8_nodes", point.int8_nodes}};
  if (point.speedup_noise > 0) fields["speedup_noise"] = point.speedup_noise;
  return fields;
}

PlanPoint read_point(const Json& fields, size_t node_count) {
  PlanPoint point{read_number(fields.at("loss")),
                  read_number(fields.at("speedup")),
                  fields.at("int8_mac_share"),
                  {},
                  fields.value("speedup_noise", 0.0)};
  for (const Json& id : fields.at("int8_nodes"))
    point.int8_nodes.push_back(read_node_id(id, node_count));
  return point;
}

Json candidate_to_json(const PrecisionCandidate& candidate) {
  Json fields{{"scheme", kSchemeNames.name(candidate.scheme)},
              {"algorithm", kConvolutionAlgorithmNames.name(candidate.algorithm)},
              {"accuracy_loss", candidate.accuracy_loss},
              {"speedup_ratio", candidate.speedup_ratio},
              {"bitops", candidate.bitops},
              {"chosen", candidate.chosen},
              {"verdict", candidate.verdict}};
  write_timing(candidate.time, "", fields);
  return fields;
}

PrecisionCandidate read_candidate(const Json& fields) {
  return {read_scheme(fields.at("scheme")),
          read_algorithm(fields),
          read_timing(fields, ""),
          fields.at("bitops"),
          read_number(fields.at("accuracy_loss")),
          read_number(fields.at("speedup_ratio")),
          fields.at("chosen"),
          fields.at("verdict")};
}

void write_recommendation(const PrecisionRecommendation& node, Json& fields) {
  fields["scheme"] = kSchemeNames.name(node.scheme);
  fields["accuracy_loss"] = node.accuracy_loss;
  fields["speedup_ratio"] = node.speedup_ratio;
  fields["confidence"] = node.confidence;
  fields["reasoning"] = node.reasoning;
  if (node.weights) fields["weights"] = to_json(*node.weights);
  Json& candidates = fields["candidates"] = Json::array();
  for (const auto& candidate : node.candidates) candidates.push_back(candidate_to_json(candidate));
}

PrecisionRecommendation read_recommendation(const Json& fields) {
  PrecisionRecommendation node{read_scheme(fields.at("scheme")),
                               read_number(fields.at("accuracy_loss")),
                               read_number(fields.at("speedup_ratio")),
                               fields.at("confidence"),
                               fields.at("reasoning"),
                               {}};
  if (fields.contains("weights")) node.weights = read_characteristics(fields["weights"]);
  for (const Json& candidate : fields.at("candidates")) {
    node.candidates.push_back(read_candidate(candidate));
  }
  return node;
}

void write_node_plan(const NodePlan& plan, Json& fields) {
  fields["algorithm"] = kConvolutionAlgorithmNames.name(plan.algorithm);
  if (plan.scheme == Scheme::Fp32) return;
  fields["input_scale"] = plan.input.scale;
  fields["input_zero_point"] = plan.input.zero_point;
}

NodePlan read_node_plan(const Json& fields) {
  NodePlan plan{read_scheme(fields.at("scheme")), read_algorithm(fields)};
  if (plan.scheme == Scheme::Fp32) return plan;
  plan.input.scale = fields.at("input_scale");
  const Json& zero_point = fields.at("input_zero_point");
  if (!std::isnormal(plan.input.scale) || plan.input.scale < 0 || !zero_point.is_number_integer() ||
      zero_point < 0 || zero_point > UINT8_MAX) {
    refuse("the result is damaged: node {} has an impossible scale or zero point",
           fields.at("id").dump());
  }
  plan.input.zero_point = zero_point;
  return plan;
}

Json plan_to_json(const PrecisionReport& report) {
  const PlanVerdict& verdict = report.verdict;
  Json fields{{"loss", verdict.loss},
              {"speedup", verdict.speedup},
              {"int8_mac_share", verdict.int8_mac_share},
              {"meets_criteria", verdict.meets_criteria},
              {"finding", verdict.finding},
              {"search_samples", verdict.search_samples},
              {"held_out_samples", verdict.held_out_samples},
              {"model_hash", report.plan.model_hash}};
  write_timing(verdict.time, "", fields);
  write_timing(verdict.fp32_time, "fp32_", fields);
  return fields;
}

PlanVerdict read_verdict(const Json& fields) {
  return {read_number(fields.at("loss")),
          read_number(fields.at("speedup")),
          fields.at("int8_mac_share"),
          fields.at("meets_criteria"),
          read_timing(fields, ""),
          read_timing(fields, "fp32_"),
          fields.at("search_samples"),
          fields.at("held_out_samples"),
          fields.at("finding")};
}

Json profiles_to_json(const std::map<std::string, PrecisionProfile>& profiles) {
  Json fields = Json::object();
  for (const auto& [op, profile] : profiles) {
    fields[op] = {{"recommended_scheme", kSchemeNames.name(profile.recommended_scheme)},
                  {"accuracy_impact", profile.accuracy_impact},
                  {"performance_gain", profile.performance_gain},
                  {"quantization_sensitive", profile.quantization_sensitive}};
  }
  return fields;
}

PrecisionReport read_report(const Json& json, size_t node_count) {
  PrecisionReport report;
  report.verdict = read_verdict(json.at("plan"));
  json.at("plan").at("model_hash").get_to(report.plan.model_hash);
  for (const Json& fields : json.at("nodes")) {
    const NodeId id = fields.at("id");
    report.nodes[id] = read_recommendation(fields);
    if (fields.contains("algorithm") || report.nodes[id].scheme != Scheme::Fp32) {
      report.plan.nodes[id] = read_node_plan(fields);
    }
  }
  report.chosen = read_point(json.at("chosen"), node_count);
  report.fixed_rule = read_point(json.at("fixed_rule"), node_count);
  if (!json.at("oracle").is_null()) report.oracle = read_point(json["oracle"], node_count);
  report.regret = read_optional<double>(json.at("regret"));
  for (const Json& point : json.at("front")) report.front.push_back(read_point(point, node_count));
  for (const auto& [op, fields] : json.at("operation_profiles").items()) {
    report.operation_profiles[op] = {
        read_scheme(fields.at("recommended_scheme")), read_number(fields.at("accuracy_impact")),
        read_number(fields.at("performance_gain")), fields.at("quantization_sensitive")};
  }
  return report;
}

}  // namespace

Json to_json(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  Json json = result_header("precision", result.provenance);
  json["criteria"] = {{"max_accuracy_loss", result.criteria.max_accuracy_loss},
                      {"min_speedup", result.criteria.min_speedup}};
  json["metric"] = kLossMetricNames.name(result.metric);
  json["cost"] = kCostMeasureNames.name(result.cost);
  json["plan"] = plan_to_json(report);
  json["chosen"] = point_to_json(report.chosen);
  json["fixed_rule"] = point_to_json(report.fixed_rule);
  json["oracle"] = report.oracle ? point_to_json(*report.oracle) : Json();
  json["regret"] = value_or_null(report.regret);
  json["front"] = Json::array();
  for (const PlanPoint& point : report.front) json["front"].push_back(point_to_json(point));
  json["operation_profiles"] = profiles_to_json(report.operation_profiles);
  write_graph_fields(result.graph, json);
  Json& nodes = json["nodes"];
  for (const auto& [id, node] : report.nodes) write_recommendation(node, nodes.at(id));
  for (const auto& [id, plan] : report.plan.nodes) write_node_plan(plan, nodes.at(id));
  return json;
}

PrecisionResult precision_result_from_json(const Json& json) {
  PrecisionResult result;
  result.provenance = read_result_header(json, "precision");
  read_result_fields([&] {
    result.criteria = {json.at("criteria").at("max_accuracy_loss"),
                       json.at("criteria").at("min_speedup")};
    result.metric = kLossMetricNames.parse(json.at("metric").get<std::string>());
    result.cost = kCostMeasureNames.parse(json.at("cost").get<std::string>());
    result.graph = read_graph_fields(json);
    result.report = read_report(json, result.graph.nodes.size());
  });
  result.finished = true;
  return result;
}

PrecisionResult load_precision_result(const std::filesystem::path& path) {
  const Json json = load_result(path);
  return located_at(path.string(), [&] { return precision_result_from_json(json); });
}

}  // namespace assay
