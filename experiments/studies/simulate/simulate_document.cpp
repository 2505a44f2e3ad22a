#include <fmt/ranges.h>

#include <algorithm>

#include "experiments/document/format.h"
#include "experiments/studies/cache/cache_result.h"
#include "experiments/studies/simulate/simulate_study.h"

namespace assay {
namespace {

Cell rate_cell(int64_t hits, int64_t requests) {
  return requests > 0
             ? Cell(fmt::format("{:.1f}%", percent_of(hits, requests)), percent_of(hits, requests))
             : Cell();
}

// A row for each stretch between changes, to the nearest checkpoints.
Table stretches_table(const SimulateResult& result) {
  std::map<size_t, Words> starts{{0, {"start"}}};  // By the first checkpoint after them.
  const std::vector<int64_t>& points = result.checkpoints;
  for (const Change& change : result.changes) {
    starts[std::ranges::upper_bound(points, change.at) - points.begin()].push_back(change.label());
  }
  starts.try_emplace(points.size());
  Table table{{">from request", "change"}};
  for (const SimulatedCache& cache : result.caches)
    table.headings.push_back('>' + policy_title(cache.policy));
  for (auto start = starts.begin(); start->first < points.size(); ++start) {
    const auto before = [&](const std::vector<int64_t>& series) {
      return start->first == 0 ? 0 : series[start->first - 1];
    };
    const size_t last = std::next(start)->first - 1;
    Table::Row row{format_number(static_cast<double>(before(points))),
                   fmt::to_string(fmt::join(start->second, ", "))};
    for (const SimulatedCache& cache : result.caches) {
      const int64_t served = std::min(points[last], cache.first_request + cache.requests) -
                             std::max(before(points), cache.first_request);
      row.push_back(rate_cell(cache.hits_over_time[last] - before(cache.hits_over_time), served));
    }
    table.add(std::move(row));
  }
  return table;
}

std::string finding_on(const SimulateResult& result) {
  // A cache that saw only part of the traffic cannot be ranked with the others.
  std::vector<SimulatedCache> whole = result.caches;
  std::erase_if(whole, [&](const auto& cache) { return cache.requests < result.requests; });
  std::string text =
      fmt::format("The caches served {}, through {}.", plural(result.requests, "request"),
                  plural(std::ssize(result.changes), "change"));
  if (whole.empty() || result.requests == 0) return text;
  const SimulatedCache& best = *std::ranges::max_element(whole, {}, &SimulatedCache::hits);
  text += fmt::format(" {} hit {}{}", policy_title(best.policy), whole.size() > 1 ? "most, " : "",
                      rate_cell(best.hits, best.requests).text);
  const auto lru = std::ranges::find(whole, kFixedRulePolicy, &SimulatedCache::policy);
  if (lru == whole.end() || &*lru == &best) return text + '.';
  return fmt::format("{}, against {} for LRU.", text, rate_cell(lru->hits, lru->requests).text);
}

}  // namespace

void describe(Document& document, const SimulateResult& result) {
  document.title = "Cache simulation";
  const auto generator = result.provenance.options.find("generate");
  if (generator != result.provenance.options.end()) {
    document.title += fmt::format(": a generated {} trace", generator->second);
  }
  document.finding = finding_on(result);
  document.add_notes(result.notes);
  if (!result.edges.empty()) {
    document.add_note(fmt::format("It ended with {}, which padded the sizes by {:.1f}%.",
                                  plural(std::ssize(result.edges), "bucket"),
                                  result.padding_percent));
  }
  Chart chart{"Hit rate over time.",
              "Each point covers the requests since the one before.",
              {"requests"},
              {"hit rate, %"}};
  Table table{{"policy", ">from request", ">requests", ">hits", ">evictions", ">hit rate"}};
  document.data = {{"policy", "first_request", "request", "hit_percent"}};
  for (const SimulatedCache& cache : result.caches) {
    document.add_measure("hit_percent", percent_of(cache.hits, cache.requests), cache.policy);
    chart.series.push_back({policy_title(cache.policy), result.hit_rates(cache)});
    for (const auto& [request, percent] : chart.series.back().points) {
      document.data.add({cache.policy, cache.first_request, request, percent});
    }
    table.add({policy_title(cache.policy), format_number(cache.first_request),
               format_number(cache.requests), format_number(cache.hits),
               format_number(cache.evictions), rate_cell(cache.hits, cache.requests)});
  }
  if (!result.changes.empty()) {
    Chart::Series& marks = chart.series.emplace_back(Chart::Series{"changes", {}, false});
    for (const Change& change : result.changes) marks.points.emplace_back(change.at, 0);
    document.add_table("Hit rate after each change", stretches_table(result));
  }
  document.add_figures("simulate", {std::move(chart)});
  document.add_table("Over the whole run", std::move(table));
}

}  // namespace assay
