#include "experiments/studies/model/infer_file.h"

#include "experiments/studies/json_fields.h"
#include "experiments/studies/pictures_file.h"

namespace assay {
namespace {

void write_profile_fields(const ModelProfile& profile, Json& result) {
  Json& nodes = result["nodes"] = Json::array();
  for (const NodeProfile& node : profile.nodes) {
    nodes.push_back({{"id", node.id},
                     {"name", node.name},
                     {"op", node.op},
                     {"runs", node.runs},
                     {"time_ms", node.time_ms},
                     {"gflops", value_or_null(node.gflops)},
                     {"share", node.share}});
    if (node.fused_into) nodes.back()["fused_into"] = *node.fused_into;
  }
  result["output_copies"] = {{"time_ms", profile.output_copies.time_ms},
                             {"share", profile.output_copies.share}};
}

Table profile_table(const ModelProfile& profile) {
  const auto number = [](const auto& value) {
    return value ? Table::Cell(static_cast<double>(*value)) : Table::Cell();
  };
  Table table{{"id", "name", "op", "runs", "time_ms", "gflops", "share", "fused_into"}, {}};
  table.rows.reserve(profile.nodes.size());
  for (const NodeProfile& node : profile.nodes) {
    table.rows.push_back({static_cast<double>(node.id), node.name, node.op,
                          static_cast<double>(node.runs), node.time_ms, number(node.gflops),
                          node.share, number(node.fused_into)});
  }
  return table;
}

ModelProfile read_profile_fields(const Json& json) {
  ModelProfile profile;
  for (const Json& node : json.at("nodes")) {
    profile.nodes.push_back({node.at("id"), node.at("name"), node.at("op"), node.at("runs"),
                             node.at("time_ms"), read_number(node.at("share")),
                             read_optional<double>(node.at("gflops")),
                             read_optional<NodeId>(node.value("fused_into", Json()))});
  }
  profile.output_copies.time_ms = json.at("output_copies").at("time_ms");
  profile.output_copies.share = read_number(json.at("output_copies").at("share"));
  return profile;
}

}  // namespace

Json to_json(const InferResult& result) {
  Json json = result_header("infer", result.provenance);
  json["samples"] = result.samples;
  json["runs"] = result.runs;
  json["median_ms"] = result.time.median_ms;
  json["noise_ms"] = result.time.noise_ms;
  json["cache"] = {{"hits", result.cache.hits},
                   {"misses", result.cache.misses},
                   {"evictions", result.cache.evictions},
                   {"bytes", result.cache.bytes},
                   {"build_ms", result.cache.build_ms}};
  json["notes"] = result.notes;
  write_pictures(result.pictures, json);
  if (result.profile) write_profile_fields(*result.profile, json);
  return json;
}

Table to_table(const InferResult& result) {
  if (result.profile) return profile_table(*result.profile);
  const auto count = [](int64_t value) { return Table::Cell(static_cast<double>(value)); };
  return {{"samples", "runs", "median_ms", "noise_ms", "cache_hits", "cache_misses",
           "cache_evictions", "build_ms", "cpu", "isa", "threads"},
          {{count(result.samples), count(result.runs), result.time.median_ms, result.time.noise_ms,
            count(result.cache.hits), count(result.cache.misses), count(result.cache.evictions),
            result.cache.build_ms, result.provenance.cpu, result.provenance.isa,
            count(result.provenance.threads)}}};
}

InferResult infer_result_from_json(const Json& json) {
  InferResult result;
  result.provenance = read_result_header(json, "infer");
  read_result_fields([&] {
    result.samples = json.at("samples");
    result.runs = json.at("runs");
    result.time = {json.at("median_ms"), json.at("noise_ms")};
    const Json& cache = json.at("cache");
    result.cache.hits = cache.at("hits");
    result.cache.misses = cache.at("misses");
    result.cache.evictions = cache.at("evictions");
    result.cache.bytes = cache.at("bytes");
    result.cache.build_ms = cache.at("build_ms");
    json.at("notes").get_to(result.notes);
    result.pictures = read_pictures(json);
    if (json.contains("nodes")) result.profile = read_profile_fields(json);
  });
  return result;
}

}  // namespace assay
