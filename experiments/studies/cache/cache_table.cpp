#include "experiments/studies/cache/cache_table.h"

#include <fmt/format.h>

#include <map>

namespace assay {
namespace {

using NamedCells = std::map<std::string, Table::Cell>;

Table::Cell count_cell(int64_t count) { return static_cast<double>(count); }

NamedCells replay_cells(const CacheRun& run, const char* part, const char* rounding) {
  return {{"part", part},
          {"rounding", rounding},
          {"policy", run.policy},
          {"capacity", count_cell(run.capacity)},
          {"requests", count_cell(run.requests)},
          {"hits", count_cell(run.hits)},
          {"misses", count_cell(run.misses())},
          {"hit_percent", run.hit_percent()}};
}

NamedCells run_cells(const CacheRun& run, const std::optional<CacheAdvice>& advice) {
  NamedCells cells = replay_cells(run, "whole", "none");
  cells["evictions"] = count_cell(run.evictions);
  cells["gap_to_belady"] = run.gap_to_belady();
  cells["regret"] = run.regret();
  const bool advised = advice && advice->policy == run.policy && advice->capacity == run.capacity;
  cells["recommended"] = advised ? "yes" : "no";
  if (run.skeletons) {
    cells["built_requests"] = count_cell(run.skeletons->requests);
    cells["build_ms"] = run.skeletons->build_ms;
    cells["peak_bytes"] = count_cell(run.skeletons->peak_bytes);
    cells["final_bytes"] = count_cell(run.skeletons->final_bytes);
  }
  return cells;
}

NamedCells rounding_cells(const BucketReport& buckets, const RoundingScore& score,
                          const char* rounding) {
  CacheRun run;
  run.policy = kFixedRulePolicy;
  run.capacity = buckets.capacity;
  run.requests = buckets.requests;
  run.hits = score.hits;
  NamedCells cells = replay_cells(run, "second_half", rounding);
  cells["padding_percent"] = score.padding_percent;
  if (&score == &buckets.learnt) cells["edges"] = fmt::format("{}", fmt::join(buckets.edges, " "));
  return cells;
}

}  // namespace

Table to_table(const CacheResult& result) {
  Table table{{"trace", "policy", "capacity", "requests", "hits", "misses", "evictions",
               "hit_percent", "gap_to_belady", "regret", "recommended"},
              {}};
  const auto add_columns = [&](std::initializer_list<std::string> names) {
    table.columns.insert(table.columns.end(), names);
  };
  if (result.model) add_columns({"built_requests", "build_ms", "peak_bytes", "final_bytes"});
  if (result.buckets) add_columns({"part", "rounding", "padding_percent", "edges"});

  const auto add_row = [&](NamedCells cells) {
    cells["trace"] = result.trace.name;
    auto& row = table.rows.emplace_back();
    for (const std::string& column : table.columns) row.push_back(cells[column]);
  };
  for (const CacheRun& run : result.runs) add_row(run_cells(run, result.advice));
  if (const auto& buckets = result.buckets) {
    add_row(rounding_cells(*buckets, buckets->none, "none"));
    add_row(rounding_cells(*buckets, buckets->powers_of_two, "powers_of_two"));
    add_row(rounding_cells(*buckets, buckets->learnt, "learnt"));
  }
  return table;
}

}  // namespace assay
