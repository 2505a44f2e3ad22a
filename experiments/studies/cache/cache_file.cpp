#include "experiments/studies/cache/cache_file.h"

#include <algorithm>

#include "assay/core/error.h"
#include "assay/formats/trace.h"
#include "experiments/studies/json_fields.h"

namespace assay {

// These are stored under their members' own names. The library's macro covers only unordered JSON.
#define ASSAY_STORED_FIELDS(Type, ...)                                         \
  static void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {    \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))   \
  }                                                                            \
  static void from_json(const Json& nlohmann_json_j, Type& nlohmann_json_t) {  \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__)) \
  }

ASSAY_STORED_FIELDS(SizeHistogram, column, first, width, counts)
ASSAY_STORED_FIELDS(PopularShape, sizes, requests)
ASSAY_STORED_FIELDS(TraceSummary, name, columns, requests, shapes, checkpoints, popular, histogram)
ASSAY_STORED_FIELDS(SkeletonCosts, requests, hits, build_ms, peak_bytes, final_bytes,
                    build_ms_over_time, bytes_over_time)
ASSAY_STORED_FIELDS(RoundingScore, shapes, hits, padding_percent)
ASSAY_STORED_FIELDS(CacheAdvice, policy, capacity, reasoning)
ASSAY_STORED_FIELDS(CacheModel, inputs, shared_weight_bytes, first_build_ms)

#undef ASSAY_STORED_FIELDS

namespace {

Json run_figures(const CacheRun* run) {
  if (run == nullptr) return {};
  return {{"policy", run->policy},
          {"capacity", run->capacity},
          {"requests", run->requests},
          {"hits", run->hits},
          {"misses", run->misses()},
          {"evictions", run->evictions},
          {"hit_percent", run->hit_percent()},
          {"belady_hits", run->belady_hits},
          {"gap_to_belady", run->gap_to_belady()},
          {"regret", run->regret()}};
}

Json runs_to_json(const std::vector<CacheRun>& runs) {
  Json list = Json::array();
  for (const CacheRun& run : runs) {
    Json& fields = list.emplace_back(run_figures(&run));
    fields["skeletons"] = value_or_null(run.skeletons);
    fields["hits_over_time"] = run.hits_over_time;
    fields["resident"] = run.resident;
  }
  return list;
}

bool run_fits(const CacheRun& run, const TraceSummary& trace) {
  const size_t points = trace.checkpoints.size();
  const auto within = [](int64_t hits, int64_t requests) { return hits >= 0 && hits < requests; };
  const SkeletonCosts costs = run.skeletons.value_or(SkeletonCosts{});
  return run.capacity >= 0 && run.requests == trace.requests &&
         within(run.belady_hits, run.requests) &&
         std::ranges::equal(run.hits_over_time, trace.checkpoints, within) &&
         run.hits == run.hits_over_time.back() && run.resident.size() == trace.popular.size() &&
         std::ranges::all_of(run.resident, [&](const auto& row) { return row.size() == points; }) &&
         costs.bytes_over_time.size() == costs.build_ms_over_time.size() &&
         costs.bytes_over_time.size() <= points;
}

std::vector<CacheRun> read_runs(const Json& list, const TraceSummary& trace) {
  std::vector<CacheRun> runs;
  for (const Json& fields : list) {
    runs.push_back({fields.at("policy"), fields.at("capacity"), fields.at("requests"),
                    fields.at("hits"), fields.at("evictions"), fields.at("belady_hits"),
                    fields.at("hits_over_time"), fields.at("resident"),
                    read_optional<SkeletonCosts>(fields.at("skeletons"))});
    require_intact(run_fits(runs.back(), trace),
                   fmt::format("the run of {} at {} cannot be right", runs.back().policy,
                               runs.back().capacity));
  }
  return runs;
}

TraceSummary read_trace_summary(const Json& fields) {
  auto trace = fields.get<TraceSummary>();
  const std::vector<int64_t>& points = trace.checkpoints;
  require_intact(!points.empty() && points.front() > 0 && points.back() == trace.requests &&
                     std::ranges::adjacent_find(points, std::greater_equal()) == points.end(),
                 "the checkpoints cannot be right");
  require_intact(!trace.popular.empty(), "it has no popular shapes");
  const auto is_size = [](int64_t size) { return size >= 1 && size <= kMaxTraceSize; };
  const SizeHistogram& histogram = trace.histogram;
  require_intact(is_size(histogram.first) && is_size(histogram.width) && !histogram.counts.empty(),
                 "the histogram cannot be right");
  return trace;
}

Json buckets_to_json(const BucketReport& buckets) {
  const auto scored = [&](const RoundingScore& score) {
    Json fields = score;
    fields["hit_percent"] = buckets.hit_percent(score);
    return fields;
  };
  Json fields{{"column", buckets.column},
              {"capacity", buckets.capacity},
              {"requests", buckets.requests},
              {"edges", buckets.edges}};
  fields.update(scored(buckets.learnt));
  fields["powers_of_two"] = scored(buckets.powers_of_two);
  fields["none"] = scored(buckets.none);
  return fields;
}

BucketReport read_buckets(const Json& fields) {
  return {fields.at("column"),
          fields.at("capacity"),
          fields.at("requests"),
          fields.at("edges"),
          fields,
          fields.at("powers_of_two"),
          fields.at("none")};
}

}  // namespace

Json to_json(const CacheResult& result) {
  Json json = result_header("cache", result.provenance);
  json["recommended"] = value_or_null(result.advice);
  const int64_t capacity = result.advice ? result.advice->capacity : 0;
  if (result.advice) {
    json["recommended"].update(run_figures(result.find_run(result.advice->policy, capacity)));
  }
  json["fixed_rule"] = run_figures(result.find_run(kFixedRulePolicy, capacity));
  json["oracle"] = run_figures(result.find_run(kOraclePolicy, capacity));
  if (result.buckets) json["buckets"] = buckets_to_json(*result.buckets);
  if (result.model) json["model"] = *result.model;
  json["max_bytes"] = result.max_bytes;
  json["notes"] = result.notes;
  json["trace"] = result.trace;
  json["runs"] = runs_to_json(result.runs);
  json["baselines"] = runs_to_json(result.baselines);
  return json;
}

CacheResult cache_result_from_json(const Json& json) {
  CacheResult result;
  result.provenance = read_result_header(json, "cache");
  read_result_fields([&] {
    result.trace = read_trace_summary(json.at("trace"));
    result.runs = read_runs(json.at("runs"), result.trace);
    result.baselines = read_runs(json.at("baselines"), result.trace);
    result.advice = read_optional<CacheAdvice>(json.at("recommended"));
    if (json.contains("buckets")) result.buckets = read_buckets(json["buckets"]);
    if (json.contains("model")) result.model = json["model"].get<CacheModel>();
    json.at("max_bytes").get_to(result.max_bytes);
    json.at("notes").get_to(result.notes);
  });
  require_intact(!result.runs.empty(), "it has no runs");
  require_intact(
      !result.advice || result.find_run(result.advice->policy, result.advice->capacity) != nullptr,
      "the recommendation is not among the runs");
  result.finished = true;
  return result;
}

CacheResult load_cache_result(const std::filesystem::path& path) {
  const Json json = load_result(path);
  return located_at(path.string(), [&] { return cache_result_from_json(json); });
}

}  // namespace assay
