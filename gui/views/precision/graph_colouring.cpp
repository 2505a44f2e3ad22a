#include "gui/views/precision/graph_colouring.h"

#include <algorithm>
#include <cmath>

#include "gui/figures/figure_text.h"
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

}  // namespace

NodeSchemes schemesOf(const PrecisionReport& report) {
  NodeSchemes schemes;
  for (const auto& [node, choice] : report.nodes) {
    if (!choice.candidates.empty()) schemes[node] = choice.scheme;
  }
  return schemes;
}

NodeSchemes schemesOf(const PrecisionReport& report, const PlanPoint& plan) {
  NodeSchemes schemes = schemesOf(report);
  for (auto& [node, scheme] : schemes) {
    scheme = plan.schemes.contains(node) ? plan.schemes.at(node) : kOriginalScheme;
  }
  return schemes;
}

std::map<NodeId, QString> schemeTags(const NodeSchemes& schemes) {
  std::map<NodeId, QString> tags;
  for (const auto& [node, scheme] : schemes) tags[node] = toText(kSchemeNames.name(scheme));
  return tags;
}

std::optional<GraphScale> scaleOf(Colouring colouring, const PrecisionReport& report,
                                  const NodeSchemes& schemes) {
  if (colouring == Colouring::Scheme) return std::nullopt;
  std::map<NodeId, double> values;
  std::map<NodeId, QString>
      texts;  // Where the value alone would hide its noise, or that it is an estimate.
  bool timed = false;
  for (const auto& [node, choice] : report.nodes) {
    const auto* run = schemes.contains(node) ? candidateIn(choice, schemes.at(node)) : nullptr;
    if (run == nullptr) continue;
    timed = timed || run->time;
    values[node] = run->time ? run->time->median_ms : run->bitops;
    if (colouring == Colouring::Loss) {
      values[node] = run->accuracy_loss;
      texts[node] = lossText(*run);
    } else if (colouring == Colouring::Speedup) {
      values[node] = run->speedup_ratio;
      texts[node] = speedupText(choice, *run);
    }
  }
  GraphScale scale;
  scale.title = timed ? "Time" : "Bitops";
  QString (*format)(double) = timed ? durationText : countText;
  if (colouring == Colouring::Loss) {
    scale.title = "Loss";
    format = percentText;
  } else if (colouring == Colouring::Speedup) {
    scale.title = timed ? "Speed-up" : "Estimate";
    format = ratioText;
  }

  double least = colouring == Colouring::Speedup ? 1 : 0;
  double most = least;
  for (const auto& [node, value] : values) {
    if (!std::isfinite(value)) continue;
    least = std::min(least, value);
    most = std::max(most, value);
  }
  scale.least = format(least);
  scale.most = format(most);
  for (const auto& [node, value] : values) {
    const double share = most > least ? (value - least) / (most - least) : 0;
    scale.readings[node] = {std::isfinite(value) ? share : 1,
                            texts.contains(node) ? texts.at(node) : format(value)};
  }
  return scale;
}

}  // namespace assay::gui
