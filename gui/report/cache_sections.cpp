#include <fmt/format.h>

#include "experiments/studies/byte_text.h"
#include "experiments/studies/cache/cache_file.h"
#include "gui/figures/build_chart.h"
#include "gui/figures/capacity_chart.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/hit_rate_chart.h"
#include "gui/figures/residency_chart.h"
#include "gui/figures/size_chart.h"
#include "gui/report/report_parts.h"
#include "gui/report/study_sections.h"

namespace assay::gui {
namespace {

void addCacheCharts(Report& report, const CacheMoment& moment) {
  const CacheResult& result = *moment.result;
  const QString capacity = entriesText(moment.capacity);
  if (result.capacities().size() > 1) {
    addChart<CapacityChart>(report, "Hit rate against capacity.",
                            "Over the whole trace. Belady's rule knows the future.",
                            [&](CapacityChart& chart) { chart.setMoment(moment, {}); });
  }
  addChart<HitRateChart>(
      report, "Hit rate over time.", "Since the first request, with " + capacity + '.',
      [&](HitRateChart& chart) { chart.setMoment(moment, {}, HitRateChart::Window::SoFar); });
  const auto residents = std::make_shared<ResidencyChart>();
  residents->setMoment(moment);
  const auto sizes = std::make_shared<SizeChart>();
  sizes->setResult(&result);
  report.blocks.emplace_back(std::vector{
      figureOf(residents, "Resident shapes.", "Under " + policyText(moment.policy) + '.',
               kHalfChart),
      figureOf(sizes, "Sizes.", result.buckets ? "Lines are learnt edges." : "Of all requests.",
               kHalfChart)});
  if (!result.model) return;
  const auto builds = [&](BuildChart::Cost cost, const QString& title) {
    const auto chart = std::make_shared<BuildChart>();
    chart->setMoment(moment, cost);
    chart->hideLegend(false);
    return figureOf(chart, title, "With " + capacity + '.', kHalfChart);
  };
  report.blocks.emplace_back(std::vector{builds(BuildChart::Cost::Time, "Building skeletons."),
                                         builds(BuildChart::Cost::Memory, "Their memory.")});
}

ShownTable replaysTable(const CacheResult& result) {
  ShownTable table{
      {"policy", ">capacity", ">hits", ">misses", ">evictions", ">hit rate", ">regret"}};
  if (result.model) table.headings.insert(table.headings.end(), {">build time", ">peak memory"});
  for (const CacheRun& run : result.runs) {
    std::vector<std::string>& row = table.rows.emplace_back();
    row = {policy_title(run.policy),
           run.capacity == 0 ? "no limit" : format_figure(run.capacity),
           format_figure(run.hits),
           format_figure(run.misses()),
           format_figure(run.evictions),
           hitRateText(run.hit_percent()).toStdString(),
           measureCell("regret", run.regret())};
    if (const auto& costs = run.skeletons) {
      row.insert(row.end(),
                 {measureCell("build_ms", costs->build_ms), format_bytes(costs->peak_bytes)});
    }
    row.resize(table.headings.size());
  }
  return table;
}

ShownTable roundingTable(const BucketReport& buckets) {
  ShownTable table{{"rounding", ">shapes", ">hit rate", ">padding"}};
  const auto add = [&](const char* name, const RoundingScore& score) {
    table.rows.push_back({name, format_figure(score.shapes),
                          measureCell("hit_percent", buckets.hit_percent(score)),
                          measureCell("padding_percent", score.padding_percent)});
  };
  add("none", buckets.none);
  add("powers of two", buckets.powers_of_two);
  add("learnt edges", buckets.learnt);
  return table;
}

}  // namespace

void addCacheSections(Report& report, const Json& json) {
  const auto result = std::make_shared<const CacheResult>(cache_result_from_json(json));
  const TraceSummary& trace = result->trace;
  addNote(report, "The trace has " + wholeText(trace.requests) + " requests for " +
                      wholeText(trace.shapes) + " distinct shapes.");
  addNotes(report, result->notes);
  if (result->runs.empty()) return;
  addCacheCharts(report, {result, openingCapacity(*result),
                          result->advice ? result->advice->policy : result->runs.front().policy,
                          static_cast<int>(trace.checkpoints.size())});
  if (const auto& buckets = result->buckets) {
    addTable(report, "Rounding \"" + toText(buckets->column) + "\" up to buckets",
             roundingTable(*buckets));
    addNote(report, toText(fmt::format(
                        "Judged on the last {} requests, with an LRU cache of {}. The edges: {}.",
                        buckets->requests, buckets->capacity, fmt::join(buckets->edges, ", "))));
  }
  addTable(report, "Every replay", replaysTable(*result));
}

}  // namespace assay::gui
