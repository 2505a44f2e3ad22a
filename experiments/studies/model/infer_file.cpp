#include "experiments/studies/model/infer_file.h"

#include "experiments/studies/json_fields.h"

namespace assay {
namespace {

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
    if (json.contains("nodes")) result.profile = read_profile_fields(json);
  });
  return result;
}

}  // namespace assay
