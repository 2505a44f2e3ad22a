#include "experiments/studies/precision/sensitivity_text.h"

#include <algorithm>

#include "experiments/document/format.h"
#include "experiments/studies/precision/plan_text.h"

namespace assay {
namespace {

std::vector<NodeId> layers_by_sensitivity(const PrecisionResult& result) {
  std::vector<NodeId> ids;
  for (const auto& [id, node] : result.report.nodes) {
    if (result.graph.nodes[id].is_layer() && sensitivity_of(node) != nullptr) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, std::greater(), [&](NodeId id) {
    return sensitivity_of(result.report.nodes.at(id))->accuracy_loss;
  });
  return ids;
}

std::string whole_percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

}  // namespace

const PrecisionCandidate* sensitivity_of(const PrecisionRecommendation& node) {
  auto found = std::ranges::find(node.candidates, kFixedRuleScheme, &PrecisionCandidate::scheme);
  if (found == node.candidates.end()) {
    found = std::ranges::find_if(node.candidates, [](const PrecisionCandidate& candidate) {
      return multiplies_integers(candidate.scheme, 8);
    });
  }
  return found == node.candidates.end() ? nullptr : &*found;
}

std::map<NodeId, double> cost_shares(const PrecisionReport& report) {
  std::map<NodeId, double> shares;
  double all = 0;
  for (const auto& [id, node] : report.nodes) {
    // The first is the node as it is.
    if (node.candidates.empty()) continue;
    const PrecisionCandidate& original = node.candidates.front();
    all += shares[id] = original.time ? original.time->median_ms : original.bitops;
  }
  if (!(all > 0)) return {};
  for (auto& [id, share] : shares) share /= all;
  return shares;
}

const RoundingErrors* rounding_errors_of(const PrecisionRecommendation& node) {
  return node.rounding && node.rounding->errors ? &*node.rounding->errors : nullptr;
}

std::string describe_cause(const RoundingErrors& errors) {
  const std::string activations = whole_percent(1 - errors.clipping_share - errors.weights_share);
  switch (errors.cause) {
    case ErrorCause::Clipping:
      return fmt::format("Clipping its input causes {} of its squared error.",
                         whole_percent(errors.clipping_share));
    case ErrorCause::Weights:
      return fmt::format("Rounding its weights causes {} of its squared error.",
                         whole_percent(errors.weights_share));
    case ErrorCause::OutlierChannels:
      return fmt::format(
          "Rounding its activations causes {} of its squared error, as their largest channel is "
          "{:.0f}× the median one.",
          activations, errors.outlier_ratio);
    case ErrorCause::Activations:
      break;
  }
  return fmt::format(
      "Rounding its activations (its input, and a Conv's output) causes {} of its squared error.",
      activations);
}

std::string operator_text(const NodeSummary& node) {
  return node.kind.empty() ? node.op : node.op + ' ' + node.kind;
}

std::string weights_text(const NodeSummary& node) {
  return node.weights_shape ? node.weights_name + ' ' + format_shape(*node.weights_shape) : "";
}

void add_sensitivities(Document& document, const PrecisionResult& result) {
  const std::vector<NodeId> ids = layers_by_sensitivity(result);
  // With no samples a loss only guides the search, and is not claimed.
  if (ids.empty() || std::ranges::count(result.provenance.inputs, "samples", &InputFile::role) == 0)
    return;
  if (document.is_brief()) {
    const PrecisionRecommendation& worst = result.report.nodes.at(ids.front());
    const RoundingErrors* errors = rounding_errors_of(worst);
    return document.add_note(fmt::format(
        "Most sensitive: {}, which alone loses {} in {}.{}", result.graph.nodes[ids.front()].name,
        loss_text(*sensitivity_of(worst)), name_of(sensitivity_of(worst)->scheme),
        errors != nullptr ? ' ' + describe_cause(*errors) : ""));
  }
  const std::map<NodeId, double> shares = cost_shares(result.report);
  Table table{{">id", "name", "operator", "weights", "scheme", ">loss in 8 bits",
               result.report.nodes.at(ids.front()).candidates.front().time ? ">share of time"
                                                                           : ">share of MACs",
               "cause"}};
  for (const NodeId id : ids) {
    const NodeSummary& node = result.graph.nodes[id];
    const PrecisionRecommendation& advice = result.report.nodes.at(id);
    const PrecisionCandidate& rounded = *sensitivity_of(advice);
    const RoundingErrors* errors = rounding_errors_of(advice);
    const double share = shares.contains(id) ? shares.at(id) : 0;
    table.add({id,
               node.name,
               operator_text(node),
               weights_text(node),
               name_of(advice.scheme),
               {loss_text(rounded), rounded.accuracy_loss},
               {fmt::format("{:.1f}%", 100 * share), share},
               errors != nullptr ? kErrorCauseNames.name(errors->cause) : ""});
  }
  table.drop_empty_columns();
  document.add_ranking("The layers, most sensitive first", std::move(table));
}

}  // namespace assay
