#include <algorithm>

#include "experiments/document/format.h"
#include "experiments/studies/model/infer_study.h"

namespace assay {
namespace {

Cell share_cell(double share) { return {fmt::format("{:.1f}%", 100 * share), share}; }

// The nodes that ran, costliest first, and then their totals by operator.
void add_profile(Document& document, const ModelProfile& profile) {
  std::map<NodeId, std::string> guests;
  std::vector<NodeProfile> ran;
  for (const NodeProfile& node : profile.nodes) {
    if (node.runs > 0) ran.push_back(node);
    if (!node.fused_into) continue;
    std::string& list = guests[*node.fused_into];
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", node.op, node.id);
  }
  if (profile.output_copies.runs > 0) {
    NodeProfile& copies = ran.emplace_back(profile.output_copies);
    copies.id = -1;
    copies.op = "(copying outputs)";
  }
  std::ranges::stable_sort(ran, std::greater(), &NodeProfile::share);

  Table nodes{{">id", "name", "op", ">time", ">share", ">GFLOP/s", "fused into it"}};
  std::map<std::string, double> shares;
  for (const NodeProfile& node : ran) {
    nodes.add({node.id < 0 ? Cell() : Cell(node.id), node.name, node.op, format_time(node.time_ms),
               share_cell(node.share), node.gflops ? format_number(*node.gflops) : "",
               guests[node.id]});
    shares[node.op] += node.share;
  }
  Table operators{{"op", ">share"}};
  for (const auto& [op, share] : shares) operators.add({op, share_cell(share)});
  std::ranges::stable_sort(operators.rows, std::greater(),
                           [](const auto& row) { return row[1].number; });
  document.add_ranking("Kernels, costliest first", std::move(nodes));
  document.add_ranking("By operator", std::move(operators));

  document.data = {{"id", "name", "op", "runs", "time_ms", "gflops", "share", "fused_into"}};
  for (const NodeProfile& node : profile.nodes) {
    document.data.add({node.id, node.name, node.op, node.runs, node.time_ms, node.gflops,
                       node.share, node.fused_into});
  }
}

}  // namespace

void describe(Document& document, const InferResult& result) {
  const auto& [median_ms, noise_ms] = result.time;
  const CacheStatistics& cache = result.cache;
  document.title = "Inference";
  document.add_measure("median_ms", median_ms);
  document.add_measure("build_ms", cache.build_ms);
  document.finding =
      fmt::format("One sample takes {} ± {}, warm, as the median of {}. Compiling took {}.",
                  format_time(median_ms), format_time(noise_ms), plural(result.runs, "run"),
                  format_time(cache.build_ms));
  document.add_notes(result.notes);
  document.add_figures("samples", {}, result.pictures);
  document.add_table("Runs",
                     {{">samples", ">runs", ">cache hits", ">cache misses", ">evictions"},
                      {{result.samples, result.runs, cache.hits, cache.misses, cache.evictions}}});
  if (result.profile) return add_profile(document, *result.profile);
  document.data = {
      {"samples", "runs", "median_ms", "noise_ms", "cache_hits", "cache_misses", "cache_evictions",
       "build_ms", "cpu", "isa", "threads"},
      {{result.samples, result.runs, median_ms, noise_ms, cache.hits, cache.misses, cache.evictions,
        cache.build_ms, result.provenance.cpu, result.provenance.isa, result.provenance.threads}}};
}

}  // namespace assay
