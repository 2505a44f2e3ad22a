#include "experiments/studies/precision/precision_table.h"

#include <algorithm>

#include "experiments/studies/graph_file.h"

namespace assay {
namespace {

// The loss and speed-up of the node's best int8 candidate, whether or not it won.
std::vector<Table::Cell> int8_cells(const PrecisionRecommendation& node) {
  const PrecisionCandidate* best = nullptr;
  for (const PrecisionCandidate& candidate : node.candidates) {
    if (candidate.scheme != kFixedRuleScheme) continue;
    if (best == nullptr || candidate.speedup_ratio > best->speedup_ratio) best = &candidate;
  }
  if (best == nullptr) return std::vector<Table::Cell>(2);
  return {best->accuracy_loss, best->speedup_ratio};
}

std::vector<Table::Cell> recommendation_cells(const PrecisionRecommendation& node) {
  std::vector<Table::Cell> cells{std::string(kSchemeNames.name(node.scheme)),
                                 {},
                                 {},
                                 node.accuracy_loss,
                                 node.speedup_ratio,
                                 node.confidence};
  const auto chosen = std::ranges::find(node.candidates, true, &PrecisionCandidate::chosen);
  if (chosen != node.candidates.end()) {
    cells[1] = std::string(kConvolutionAlgorithmNames.name(chosen->algorithm));
    if (chosen->time) cells[2] = chosen->time->median_ms;
  }
  std::ranges::move(int8_cells(node), std::back_inserter(cells));
  cells.emplace_back(node.reasoning);
  cells.push_back(node.rounding ? Table::Cell(node.rounding->clip_rate) : Table::Cell());
  cells.push_back(node.rounding ? Table::Cell(reported_snr_db(node)) : Table::Cell());
  cells.emplace_back(node.runs_as);
  return cells;
}

}  // namespace

Table to_table(const PrecisionResult& result) {
  Table table = to_table(result.graph);
  // No node of a model that ran has a problem.
  table.columns.pop_back();
  for (auto& row : table.rows) row.pop_back();
  table.columns.insert(
      table.columns.end(),
      {"scheme", "algorithm", "time_ms", "accuracy_loss", "speedup_ratio", "confidence",
       "int8_loss", "int8_speedup", "reasoning", "clip_rate", "snr_db", "runs_as"});
  for (const auto& [id, node] : result.report.nodes) {
    std::ranges::move(recommendation_cells(node), std::back_inserter(table.rows.at(id)));
  }
  return table;
}

}  // namespace assay
