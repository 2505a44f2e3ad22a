#include "experiments/studies/precision/precision_file.h"

#include "assay/onnx/dialects/dialect.h"
#include "experiments/studies/graph_file.h"
#include "experiments/studies/json_fields.h"
#include "experiments/studies/pictures_file.h"
#include "experiments/studies/precision/plan_file.h"
#include "experiments/studies/precision/recommendation_file.h"

namespace assay {
namespace {

// Fields that a result may lack are read with value() or contains().

Json point_to_json(const PlanPoint& point) {
  Json fields{{"loss", point.loss},
              {"speedup", point.speedup},
              {"int8_mac_share", point.int8_mac_share},
              {"int8_nodes", point.int8_nodes}};
  if (point.speedup_noise > 0) fields["speedup_noise"] = point.speedup_noise;
  for (const auto& [id, scheme] : point.schemes) {
    if (scheme == kFixedRuleScheme) continue;
    fields[fmt::format("{}_nodes", kSchemeNames.name(scheme))].push_back(id);
  }
  fields["least_budget"] = point.least_budget;
  if (!point.verdict.empty()) fields["verdict"] = point.verdict;
  return fields;
}

PlanPoint read_point(const Json& fields, size_t node_count) {
  PlanPoint point{read_number(fields.at("loss")),
                  read_number(fields.at("speedup")),
                  fields.at("int8_mac_share"),
                  {},
                  fields.value("speedup_noise", 0.0)};
  // This one lists the nodes of every 8-bit scheme, and the others' own lists then correct it.
  for (const Json& field : fields.at("int8_nodes")) {
    point.schemes[point.int8_nodes.emplace_back(read_node_id(field, node_count))] =
        kFixedRuleScheme;
  }
  for (const auto& [scheme, name] : kSchemeNames.entries) {
    if (scheme == kFixedRuleScheme) continue;
    for (const Json& field : fields.value(fmt::format("{}_nodes", name), Json::array())) {
      point.schemes[read_node_id(field, node_count)] = scheme;
    }
  }
  point.least_budget = read_number(fields.value("least_budget", fields["loss"]));
  point.verdict = fields.value("verdict", "");
  return point;
}

std::string sample_array_name(size_t sample, size_t output, const char* what) {
  return fmt::format("worst_samples/{}/{}/{}", sample, output, what);
}

Json worst_samples_to_json(const std::vector<WorstSample>& samples) {
  Json list = Json::array();
  for (const WorstSample& sample : samples) {
    Json names = Json::array();
    for (const OutputPair& output : sample.outputs) names.push_back(output.name);
    list.push_back({{"origin", sample.origin}, {"loss", sample.loss}, {"outputs", names}});
  }
  return list;
}

WorstSample read_worst_sample(const Json& fields, size_t index, const NamedTensors& arrays) {
  WorstSample sample{fields.at("origin"), read_number(fields.at("loss")), {}};
  for (size_t output = 0; output < fields.at("outputs").size(); ++output) {
    const auto fp32 = arrays.find(sample_array_name(index, output, "fp32"));
    const auto planned = arrays.find(sample_array_name(index, output, "planned"));
    if (fp32 == arrays.end() || planned == arrays.end()) break;
    sample.outputs.push_back(
        {fields["outputs"].at(output), fp32->second.contiguous(), planned->second.contiguous()});
  }
  return sample;
}

Json finalist_to_json(const Finalist& finalist) {
  Json fields{{"name", finalist.name}, {"chosen", finalist.chosen}};
  write_timing(finalist.time, "", fields);
  fields["held_out_loss"] = value_or_null(finalist.held_out_loss);
  fields["point"] = point_to_json(finalist.point);
  return fields;
}

Json export_to_json(const ExportedModel& exported) {
  const ExportCheck& check = exported.check;
  return {{"path", exported.path},         {"hash", check.hash},
          {"bytes", check.bytes},          {"samples", check.samples},
          {"plan_loss", check.plan_loss},  {"file_loss", check.file_loss},
          {"difference", check.difference}};
}

ExportedModel read_export(const Json& fields) {
  return {fields.at("path"),
          {fields.at("hash"), fields.at("bytes"), fields.at("samples"),
           read_number(fields.at("plan_loss")), read_number(fields.at("file_loss")),
           read_number(fields.at("difference"))}};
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
  fields["speedup_noise"] = verdict.speedup_noise;
  fields["bytes"] = value_or_null(verdict.bytes);
  fields["original_bytes"] = value_or_null(verdict.original_bytes);
  write_timing(verdict.time, "", fields);
  write_timing(verdict.fp32_time, "fp32_", fields);
  fields["loss_interval"] = value_or_null(verdict.loss_interval);
  fields["is_loss_known"] = verdict.is_loss_known;
  fields["loss_bound"] = value_or_null(verdict.loss_bound);
  fields["tail"] =
      verdict.tail ? Json{{"share", verdict.tail->share}, {"loss", verdict.tail->loss}} : Json();
  fields["samples_wanted"] = value_or_null(verdict.samples_wanted);
  fields["repeated_samples"] = verdict.repeated_samples;
  fields["predicted_loss"] = value_or_null(verdict.predicted_loss);
  fields["predicted_speedup"] = value_or_null(verdict.predicted_speedup);
  Json& outputs = fields["outputs"] = Json::array();
  for (const OutputVerdict& output : verdict.outputs) {
    outputs.push_back({{"name", output.name},
                       {"loss", output.loss},
                       {"budget", output.budget},
                       {"loss_bound", value_or_null(output.loss_bound)},
                       {"judged_by", output.judged_by}});
  }
  return fields;
}

PlanVerdict read_verdict(const Json& fields) {
  PlanVerdict verdict{read_number(fields.at("loss")),
                      read_number(fields.at("speedup")),
                      fields.at("int8_mac_share"),
                      fields.at("meets_criteria"),
                      read_timing(fields, ""),
                      read_timing(fields, "fp32_"),
                      fields.at("search_samples"),
                      fields.at("held_out_samples"),
                      fields.at("finding")};
  if (const Json ends = fields.value("loss_interval", Json()); !ends.is_null()) {
    verdict.loss_interval = {read_number(ends.at(0)), read_number(ends.at(1))};
  }
  verdict.is_loss_known = fields.value("is_loss_known", true);
  verdict.loss_bound = read_optional<double>(fields.value("loss_bound", Json()));
  if (const Json tail = fields.value("tail", Json()); !tail.is_null())
    verdict.tail = {tail.at("share"), read_number(tail.at("loss"))};
  verdict.samples_wanted = read_optional<int64_t>(fields.value("samples_wanted", Json()));
  verdict.repeated_samples = fields.value("repeated_samples", 0);
  verdict.bytes = read_optional<int64_t>(fields.value("bytes", Json()));
  verdict.original_bytes = read_optional<int64_t>(fields.value("original_bytes", Json()));
  verdict.predicted_loss = read_optional<double>(fields.value("predicted_loss", Json()));
  verdict.predicted_speedup = read_optional<double>(fields.value("predicted_speedup", Json()));
  for (const Json& output : fields.value("outputs", Json::array())) {
    verdict.outputs.push_back(
        {output.at("name"), read_number(output.at("loss")), output.at("budget"),
         read_optional<double>(output.value("loss_bound", Json())), output.value("judged_by", "")});
  }
  return verdict;
}

Json runtime_to_json(const RuntimeIdentity& runtime) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"name", runtime.name},
          {"version", or_null(runtime.version)},
          {"provider", or_null(runtime.provider)},
          {"cpu", or_null(runtime.cpu)}};
}

// A result that names no runtime was measured in Assay's own.
RuntimeIdentity read_runtime(const Json& json, const Provenance& provenance) {
  if (!json.contains("runtime"))
    return {.version = provenance.assay_version, .provider = "CPU", .cpu = provenance.cpu};
  const auto text = [&](const char* field) {
    return read_optional<std::string>(json["runtime"].at(field)).value_or("");
  };
  return {std::string(dialect_of(text("name")).runtime), text("version"), text("provider"),
          text("cpu")};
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

PrecisionReport read_report(const Json& json, size_t node_count, const NamedTensors& arrays) {
  PrecisionReport report;
  report.verdict = read_verdict(json.at("plan"));
  json.at("plan").at("model_hash").get_to(report.plan.model_hash);
  for (const Json& fields : json.at("nodes")) {
    const NodeId id = fields.at("id");
    report.nodes[id] = read_recommendation(fields);
    if (fields.contains("algorithm") || is_quantized(report.nodes[id].scheme)) {
      report.plan.nodes[id] = read_node_plan(fields, arrays);
    }
  }
  report.chosen = read_point(json.at("chosen"), node_count);
  report.verdict.speedup_noise = report.chosen.speedup_noise;
  report.fixed_rule = read_point(json.at("fixed_rule"), node_count);
  if (!json.at("oracle").is_null()) report.oracle = read_point(json["oracle"], node_count);
  report.regret = read_optional<double>(json.at("regret"));
  for (const Json& point : json.at("front")) report.front.push_back(read_point(point, node_count));
  for (const auto& [op, fields] : json.at("operation_profiles").items()) {
    report.operation_profiles[op] = {
        read_scheme(fields.at("recommended_scheme")), read_number(fields.at("accuracy_impact")),
        read_number(fields.at("performance_gain")), fields.at("quantization_sensitive")};
  }
  for (const Json& fields : json.value("worst_samples", Json::array())) {
    report.worst_samples.push_back(read_worst_sample(fields, report.worst_samples.size(), arrays));
  }
  for (const Json& fields : json.value("finalists", Json::array())) {
    report.finalists.push_back({fields.at("name"), read_point(fields.at("point"), node_count),
                                read_optional<double>(fields.at("held_out_loss")),
                                read_timing(fields, ""), fields.at("chosen")});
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
  json["runtime"] = runtime_to_json(report.runtime);
  json["plan"] = plan_to_json(report);
  json["chosen"] = point_to_json(report.chosen);
  json["fixed_rule"] = point_to_json(report.fixed_rule);
  json["oracle"] = report.oracle ? point_to_json(*report.oracle) : Json();
  json["regret"] = value_or_null(report.regret);
  json["front"] = Json::array();
  for (const PlanPoint& point : report.front) json["front"].push_back(point_to_json(point));
  json["operation_profiles"] = profiles_to_json(report.operation_profiles);
  json["worst_samples"] = worst_samples_to_json(report.worst_samples);
  json["finalists"] = Json::array();
  for (const Finalist& one : report.finalists) json["finalists"].push_back(finalist_to_json(one));
  json["export"] = result.exported ? export_to_json(*result.exported) : Json();
  // Never null for a plan that has lost its weights, lest it pass for one that needs none.
  json["arrays"] = result.arrays_problem.empty() ? arrays_field(to_arrays(result)) : Json("lost");
  write_pictures(result.pictures, json);
  write_graph_fields(result.graph, json);
  Json& nodes = json["nodes"];
  for (const auto& [id, node] : report.nodes) write_recommendation(node, nodes.at(id));
  for (const auto& [id, plan] : report.plan.nodes) write_node_plan(plan, nodes.at(id));
  return json;
}

NamedTensors to_arrays(const PrecisionResult& result) {
  NamedTensors arrays;
  add_plan_arrays(result.report.plan, arrays);
  const std::vector<WorstSample>& samples = result.report.worst_samples;
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    for (size_t output = 0; output < samples[sample].outputs.size(); ++output) {
      const OutputPair& pair = samples[sample].outputs[output];
      arrays[sample_array_name(sample, output, "fp32")] = pair.fp32;
      arrays[sample_array_name(sample, output, "planned")] = pair.planned;
    }
  }
  return arrays;
}

PrecisionResult precision_result_from_json(const Json& json, const NamedTensors& arrays) {
  PrecisionResult result;
  result.provenance = read_result_header(json, "precision");
  read_result_fields([&] {
    result.criteria = {json.at("criteria").at("max_accuracy_loss"),
                       json.at("criteria").at("min_speedup")};
    result.metric = kLossMetricNames.parse(json.at("metric").get<std::string>());
    result.cost = kCostMeasureNames.parse(json.at("cost").get<std::string>());
    result.graph = read_graph_fields(json);
    result.pictures = read_pictures(json);
    result.report = read_report(json, result.graph.nodes.size(), arrays);
    result.report.runtime = read_runtime(json, result.provenance);
    result.report.plan.runtime = result.report.runtime.name;
    if (!json.value("export", Json()).is_null()) result.exported = read_export(json["export"]);
    if (arrays.empty() && !json.value("arrays", Json()).is_null()) {
      result.arrays_problem = "the result was opened without the file that has its weights";
    }
  });
  result.finished = true;
  return result;
}

PrecisionResult load_precision_result(const std::filesystem::path& path) {
  const Json json = load_result(path);
  NamedTensors arrays;
  std::string problem;
  try {
    arrays = load_arrays(path, json);
  } catch (const InputError& error) {
    problem = fmt::format("{}: {}", path.string(), error.what());
  }
  PrecisionResult result =
      located_at(path.string(), [&] { return precision_result_from_json(json, arrays); });
  result.arrays_problem = problem;
  return result;
}

}  // namespace assay
