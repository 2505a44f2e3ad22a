#include <fmt/ranges.h>
#include <algorithm>

#include "experiments/document/format.h"
#include "experiments/studies/cache/cache_study.h"

namespace assay {
namespace {

std::string hit_rate_text(double percent) { return fmt::format("{:.1f}%", percent); }

void add_cache_measures(Document& document, const CacheResult& result) {
  document.finding = "No policy that evicts was tried.";
  if (const auto& advice = result.advice) {
    document.finding = advice->reasoning;
    const auto add_rate = [&](const char* name, std::string_view policy) {
      const CacheRun* run = result.find_run(policy, advice->capacity);
      if (run != nullptr) document.add_measure(name, run->hit_percent());
    };
    add_rate("recommended_hit_percent", advice->policy);
    add_rate("fixed_rule_hit_percent", kFixedRulePolicy);
    add_rate("oracle_hit_percent", kOraclePolicy);
    document.add_measure(result.is_in_bytes ? "capacity_bytes" : "capacity", advice->capacity);
    if (const auto& buckets = advice->buckets) {
      document.key_figures = {
          {hit_rate_text(buckets->hit_percent(buckets->learnt)),
           fmt::format("hit rate with buckets, in {} entries", buckets->capacity)},
          {hit_rate_text(buckets->learnt.padding_percent), "padding"},
          {hit_rate_text(document.measures.front().value),
           fmt::format("hit rate without them, in {} entries",
                       result.format_capacity(advice->capacity))}};
    }
  }
  if (const auto& buckets = result.buckets) {
    document.add_measure("bucket_hit_percent", buckets->hit_percent(buckets->learnt));
    document.add_measure("padding_percent", buckets->learnt.padding_percent);
  }
  for (const CacheRun& run : result.runs) {
    const std::string item = run.capacity == 0
                                 ? run.policy
                                 : fmt::format("{} at {}", run.policy,
                                               result.is_in_bytes ? format_bytes(run.capacity)
                                                                  : std::to_string(run.capacity));
    document.add_measure("hit_percent", run.hit_percent(), item);
    document.add_measure("regret", run.regret(), item);
    if (run.skeletons) document.add_measure("build_ms", run.skeletons->build_ms, item);
  }
}

// Each policy's hit rate at each capacity.
void add_hit_rates(Document& document, const CacheResult& result) {
  const std::vector<int64_t> capacities = result.capacities();
  Chart chart{"Hit rate against capacity.",
              "Belady's rule knows the future.",
              {result.is_in_bytes ? "bytes" : "entries", true},
              {"hit rate, %"}};
  Table table{{"policy"}};
  for (const int64_t capacity : capacities)
    table.headings.push_back('>' + result.format_capacity(capacity));
  for (const CacheRun& first : result.runs) {
    if (capacities.empty() || first.capacity != capacities.front()) continue;
    Table::Row row{policy_title(first.policy)};
    Chart::Series& series = chart.series.emplace_back(policy_title(first.policy));
    for (const int64_t capacity : capacities) {
      const CacheRun* run = result.find_run(first.policy, capacity);
      row.emplace_back(run != nullptr ? hit_rate_text(run->hit_percent()) : "");
      if (run != nullptr) series.points.emplace_back(capacity, run->hit_percent());
    }
    table.add(std::move(row));
  }
  Chart::Series& curve = chart.series.emplace_back("LRU, all capacities");
  for (size_t i = 0; i < result.lru_curve.hits.size(); ++i) {
    curve.points.emplace_back(result.lru_curve.capacities[i],
                              percent_of(result.lru_curve.hits[i], result.trace.requests));
  }
  document.add_figures("cache", {chart});
  if (capacities.size() > 1) document.add_table("Hit rate at each capacity", std::move(table));
}

// The one capacity that a brief answer lists, or 0.
int64_t focus_of(const Document& document, const CacheResult& result) {
  return document.is_brief() && result.advice ? result.advice->capacity : 0;
}

void add_replays(Document& document, const CacheResult& result) {
  const int64_t focus = focus_of(document, result);
  Table table{{"policy", ">capacity", ">hits", ">misses", ">evictions", ">hit rate",
               ">gap to Belady", ">regret"}};
  for (const CacheRun& run : result.runs) {
    if (focus != 0 && run.capacity != focus && run.capacity != 0) continue;
    table.add({policy_title(run.policy), result.format_capacity(run.capacity),
               format_number(run.hits), format_number(run.misses()), format_number(run.evictions),
               hit_rate_text(run.hit_percent()), fmt::format("{:.2f}", run.gap_to_belady()),
               format_ratio(run.regret())});
  }
  document.add_table(focus == 0 ? "Every replay" : "At the recommended capacity", std::move(table));
}

void add_rounding(Document& document, const BucketReport& buckets) {
  Table table{{"rounding", ">shapes", ">hit rate", ">padding"}};
  const auto add = [&](const char* name, const RoundingScore& score) {
    table.add({name, format_number(score.shapes), hit_rate_text(buckets.hit_percent(score)),
               measure_cell("padding_percent", score.padding_percent)});
  };
  add("none", buckets.none);
  add("powers of two", buckets.powers_of_two);
  add("learnt edges", buckets.learnt);
  document.add_table(fmt::format("Rounding \"{}\" up to buckets", buckets.column),
                     std::move(table));
  document.add_note(
      fmt::format("Judged on the last {} requests, with an LRU cache of {}. The edges: {}.",
                  buckets.requests, buckets.capacity, fmt::join(buckets.edges, ", ")));
}

void add_builds(Document& document, const CacheResult& result) {
  const int64_t focus = focus_of(document, result);
  Table table{{"policy", ">capacity", ">builds", ">build time", ">over LRU's", ">peak memory",
               ">p50", ">p90", ">p99"}};
  for (const CacheRun& run : result.runs) {
    if (!run.skeletons || (focus != 0 && run.capacity != focus && run.capacity != 0)) continue;
    const SkeletonCosts& costs = *run.skeletons;
    const CacheRun* lru = result.find_run(kFixedRulePolicy, run.capacity);
    Table::Row row{policy_title(run.policy),
                   result.format_capacity(run.capacity),
                   format_number(costs.requests - costs.hits),
                   format_time(costs.build_ms),
                   lru != nullptr && lru->skeletons
                       ? format_ratio(costs.build_ms / lru->skeletons->build_ms)
                       : "",
                   format_bytes(costs.peak_bytes)};
    if (const auto& latency = costs.latency) {
      row.insert(row.end(), {format_time(latency->p50_ms), format_time(latency->p90_ms),
                             format_time(latency->p99_ms)});
    }
    table.add(std::move(row));
  }
  table.drop_empty_columns();
  document.add_table("What compiling costs, and a request's latency", std::move(table));
  document.add_note(fmt::format(
      "The model takes {}. Its skeletons also share {} of packed weights.",
      fmt::join(result.model->inputs, ", "), format_bytes(result.model->shared_weight_bytes)));
}

// A row for each run that was asked for, then one for each way of rounding that was judged.
Table cache_data(const CacheResult& result) {
  Table table{{"trace", "policy", "capacity", "requests", "hits", "misses", "evictions",
               "hit_percent", "gap_to_belady", "regret", "recommended"}};
  Words& headings = table.headings;
  if (result.model)
    headings.insert(headings.end(), {"built_requests", "build_ms", "peak_bytes", "final_bytes",
                                     "least_build_ms", "p50_ms", "p90_ms", "p99_ms"});
  const auto part = std::ssize(headings);
  if (result.buckets)
    headings.insert(headings.end(), {"part", "rounding", "padding_percent", "edges"});
  for (const CacheRun& run : result.runs) {
    const bool advised = result.advice && result.advice->policy == run.policy &&
                         result.advice->capacity == run.capacity;
    Table::Row row{
        result.trace.name,     run.policy,    run.capacity,      run.requests,        run.hits,
        run.misses(),          run.evictions, run.hit_percent(), run.gap_to_belady(), run.regret(),
        advised ? "yes" : "no"};
    if (const auto& costs = run.skeletons) {
      row.insert(row.end(),
                 {costs->requests, costs->build_ms, costs->peak_bytes, costs->final_bytes,
                  costs->least_build_ms > 0 ? Cell(costs->least_build_ms) : Cell()});
      if (const auto& latency = costs->latency)
        row.insert(row.end(), {latency->p50_ms, latency->p90_ms, latency->p99_ms});
    }
    row.resize(part);
    row.insert(row.end(), {"whole", "none"});
    table.add(std::move(row));
  }
  if (!result.buckets) return table;
  const BucketReport& buckets = *result.buckets;
  const auto add = [&](const char* rounding, const RoundingScore& score, const std::string& edges) {
    Table::Row row{result.trace.name,
                   kFixedRulePolicy,
                   buckets.capacity,
                   buckets.requests,
                   score.hits,
                   buckets.requests - score.hits,
                   "",
                   buckets.hit_percent(score)};
    row.resize(part);
    row.insert(row.end(), {"second_half", rounding, score.padding_percent, edges});
    table.add(std::move(row));
  };
  add("none", buckets.none, "");
  add("powers_of_two", buckets.powers_of_two, "");
  add("learnt", buckets.learnt, fmt::to_string(fmt::join(buckets.edges, " ")));
  return table;
}

}  // namespace

void describe(Document& document, const CacheResult& result) {
  const TraceSummary& trace = result.trace;
  document.title = "Eviction policies";
  if (result.provenance.options.contains("generate"))
    document.title += fmt::format(": a generated {} trace", trace.name);
  add_cache_measures(document, result);
  document.add_note(fmt::format("The trace has {} for {} ({}).", plural(trace.requests, "request"),
                                plural(trace.shapes, "distinct shape"),
                                fmt::join(trace.columns, " × ")));
  document.add_notes(result.notes);
  if (result.advice) {
    document.add_paragraph(fmt::format(
        "To use {1}: assay infer --cache {0}, or InferenceSession(model, cache=\"{0}\").",
        result.setting(), result.advice->buckets ? "the latter" : "it"));
  }
  const auto& buckets = result.buckets || !result.advice ? result.buckets : result.advice->buckets;
  if (buckets) add_rounding(document, *buckets);
  add_hit_rates(document, result);
  if (result.model) add_builds(document, result);
  add_replays(document, result);
  if (!document.is_brief()) document.data = cache_data(result);
}

}  // namespace assay
