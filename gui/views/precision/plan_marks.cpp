#include "gui/views/precision/plan_marks.h"

#include <algorithm>
#include <cmath>

#include "experiments/studies/precision/sensitivity_text.h"
#include "gui/figures/plan_text.h"

namespace assay::gui {
namespace {

/// The chosen candidate if it has this scheme, and else the scheme's fastest. Null if it has none.
const PrecisionCandidate* candidateIn(const PrecisionRecommendation& choice, Scheme scheme) {
  const PrecisionCandidate* best = nullptr;
  for (const PrecisionCandidate& candidate : choice.candidates) {
    if (candidate.scheme != scheme) continue;
    if (candidate.chosen) return &candidate;
    if (best == nullptr || candidate.speedup_ratio > best->speedup_ratio) best = &candidate;
  }
  return best;
}

/// Readings that have their text, and for now their value as their share.
using RawReadings = std::map<NodeId, GraphScale::Reading>;

/// From `least`, or from any value below that, to the greatest that is finite.
GraphScale spanning(QString title, RawReadings readings, double least, QString (*format)(double)) {
  double most = least;
  for (const auto& [node, reading] : readings) {
    if (!std::isfinite(reading.share)) continue;
    least = std::min(least, reading.share);
    most = std::max(most, reading.share);
  }
  for (auto& [node, reading] : readings) {
    const double share = most > least ? (reading.share - least) / (most - least) : 0;
    reading.share = std::isfinite(reading.share) ? share : 1;
  }
  return {std::move(title), format(least), format(most), std::move(readings)};
}

/// The node that stands for the box of `node`, if it is drawn. A saved result may name any number.
std::optional<NodeId> drawnAs(const GraphDiagram& whole, NodeId node) {
  if (node < 0 || node >= std::ssize(whole.boxOfNode) || !whole.boxOfNode[node])
    return std::nullopt;
  return whole.boxes[*whole.boxOfNode[node]].node;
}

}  // namespace

GraphScale figureScale(Colouring colouring, const PrecisionReport& report,
                       const NodeSchemes& schemes) {
  RawReadings readings;
  bool timed = false;
  for (const auto& [node, choice] : report.nodes) {
    const auto* run = schemes.contains(node) ? candidateIn(choice, schemes.at(node)) : nullptr;
    if (run == nullptr) continue;
    timed = timed || run->time;
    if (colouring == Colouring::Loss) {
      readings[node] = {run->accuracy_loss, lossText(*run)};
    } else if (colouring == Colouring::Speedup) {
      readings[node] = {run->speedup_ratio, speedupText(choice, *run)};
    } else if (run->time) {
      readings[node] = {run->time->median_ms, durationText(run->time->median_ms)};
    } else {
      readings[node] = {run->bitops, countText(run->bitops)};
    }
  }
  if (colouring == Colouring::Loss) return spanning("Loss", std::move(readings), 0, percentText);
  if (colouring == Colouring::Speedup) {
    return spanning(timed ? "Speed-up" : "Estimate", std::move(readings), 1, ratioText);
  }
  return spanning(timed ? "Time" : "Bitops", std::move(readings), 0,
                  timed ? durationText : countText);
}

std::optional<GraphScale> sensitivityScale(const PrecisionReport& report) {
  RawReadings readings;
  for (const auto& [node, choice] : report.nodes) {
    if (const PrecisionCandidate* shown = sensitivity_of(choice))
      readings[node] = {shown->accuracy_loss, lossText(*shown)};
  }
  if (readings.empty()) return std::nullopt;
  return spanning("Loss in " + schemeText(kFixedRuleScheme), std::move(readings), 0, percentText);
}

double profiledMs(const PrecisionReport& report) {
  double sum = 0;
  for (const auto& [node, choice] : report.nodes) sum += choice.profiled_ms.value_or(0);
  if (sum <= 0) return 0;
  for (const Conversion& conversion : report.conversions) sum += conversion.time_ms;
  return sum + report.untraced_ms;
}

GraphScale profileScale(const PrecisionReport& report, const GraphDiagram& whole) {
  const double run_ms = profiledMs(report);
  RawReadings readings;
  for (const auto& [node, choice] : report.nodes) {
    const std::optional<NodeId> host = drawnAs(whole, node);
    if (host && choice.profiled_ms) readings[*host].part += *choice.profiled_ms / run_ms;
  }
  for (auto& [node, reading] : readings) {
    reading.share = reading.part;
    reading.text = shareOfRunText(reading.part);
  }
  GraphScale scale = spanning("Share of the run", std::move(readings), 0, shareOfRunText);
  scale.least = percentText(0);
  scale.addsUp = true;
  return scale;
}

std::map<NodeId, std::vector<ConversionMark>> conversionMarks(const PrecisionReport& report,
                                                              const GraphDiagram& whole) {
  std::map<NodeId, std::vector<ConversionMark>> marks;
  for (const Conversion& conversion : report.conversions) {
    const auto served = std::ranges::find_if(
        conversion.nodes, [&](NodeId node) { return drawnAs(whole, node).has_value(); });
    if (served == conversion.nodes.end()) continue;
    marks[*drawnAs(whole, *served)].push_back({toText(conversion.kernel), conversion.time_ms});
  }
  return marks;
}

std::map<NodeId, QString> kernelDetails(const GraphSummary& graph, const PrecisionReport& report) {
  const QString runtime = " in " + toText(runtime_title(report.runtime)) + ": ";
  std::map<NodeId, QString> details;
  for (const auto& [node, choice] : report.nodes) {
    if (choice.runs_as.empty()) continue;
    details[node] = toText(graph.nodes[node].op) + runtime + toText(choice.runs_as);
    if (choice.profiled_ms) details[node] += ", " + durationText(*choice.profiled_ms);
  }
  return details;
}

}  // namespace assay::gui
