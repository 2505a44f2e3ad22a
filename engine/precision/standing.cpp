#include "assay/precision/standing.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

constexpr double kNoiseStandardErrors = 2;
// At equal weights, the share of the cost that spending the whole budget must save.
constexpr double kLeastWorthwhileGain = 0.01;

bool matches(const SchemePin& pin, const std::string& name) {
  // A name may itself contain brackets or stars.
  return pin.pattern == name || fnmatch(pin.pattern.c_str(), name.c_str(), 0) == 0;
}

double priority_of(const PrecisionStrategy& strategy, Scheme scheme) {
  const auto entry = strategy.priorities.find(scheme);
  return entry == strategy.priorities.end() ? 0 : entry->second;
}

std::optional<Standing> decreed_standing(const LayerEvidence& layer, const PrecisionRules& rules) {
  if (!layer.int8_obstacle.empty()) return Standing::NoInt8Form;
  for (auto pin = rules.pins.rbegin(); pin != rules.pins.rend(); ++pin) {
    if (!matches(*pin, layer.name)) continue;
    return pin->scheme == Scheme::Int8 ? Standing::PinnedInt8 : Standing::PinnedFp32;
  }
  const auto profile = rules.operation_profiles.find(layer.op);
  if (profile != rules.operation_profiles.end() && profile->second.quantization_sensitive) {
    return Standing::SensitiveType;
  }
  if (priority_of(rules.strategy, Scheme::Int8) == 0) return Standing::Int8Forbidden;
  if (priority_of(rules.strategy, Scheme::Fp32) == 0) return Standing::Fp32Forbidden;
  return std::nullopt;
}

Standing measured_standing(const LayerEvidence& layer, const PrecisionRules& rules,
                           double total_cost) {
  const PrecisionStrategy& strategy = rules.strategy;
  const double noise = kNoiseStandardErrors * layer.gain_noise();
  if (layer.gain() < -noise) return Standing::Slower;
  if (layer.gain() <= noise &&
      priority_of(strategy, Scheme::Int8) <= priority_of(strategy, Scheme::Fp32)) {
    return Standing::WithinNoise;
  }
  const double budget = rules.criteria.max_accuracy_loss;
  if (budget == 0 || layer.sensitivity.loss.upper_bound > budget) return Standing::OverBudget;
  const double budget_share = std::pow(layer.sensitivity.loss.value / budget, 2);
  const bool worthwhile = strategy.performance_weight * layer.gain() / total_cost >=
                          strategy.accuracy_weight * budget_share * kLeastWorthwhileGain;
  return worthwhile ? Standing::Free : Standing::NotWorthIt;
}

}  // namespace

void PrecisionRules::validate(const GraphSummary& graph) const {
  const auto require_amount = [](double value, std::string_view what) {
    if (!std::isfinite(value) || value < 0) refuse("{} must be 0 or more, not {}", what, value);
  };
  require_amount(criteria.max_accuracy_loss, "the loss budget");
  require_amount(criteria.min_speedup, "the least speed-up");
  require_amount(strategy.performance_weight, "the performance weight");
  require_amount(strategy.accuracy_weight, "the accuracy weight");
  double total_priority = 0;
  for (const auto& [scheme, priority] : strategy.priorities) {
    require_amount(priority, "a scheme's priority");
    total_priority += priority;
  }
  if (total_priority == 0) refuse("every scheme is forbidden");
  for (const SchemePin& pin : pins) {
    const auto pinned = [&](const NodeSummary& node) {
      return node.is_layer() && matches(pin, node.name);
    };
    if (std::ranges::none_of(graph.nodes, pinned)) {
      refuse("the pin \"{}\" matches the name of no Conv, MatMul or Gemm", pin.pattern);
    }
  }
}

std::vector<Standing> standings(const PrecisionAnalysis& analysis, const PrecisionRules& rules) {
  for (const SchemePin& pin : rules.pins) {
    const auto honours = [&](const LayerEvidence& layer) {
      return layer.int8_obstacle.empty() && matches(pin, layer.name);
    };
    if (pin.scheme == Scheme::Int8 && std::ranges::none_of(analysis.layers(), honours)) {
      refuse("the pin \"{}\" matches no node that has an int8 form", pin.pattern);
    }
  }
  const double total_cost = analysis.layer_cost({});
  std::vector<Standing> result;
  result.reserve(analysis.layers().size());
  for (const LayerEvidence& layer : analysis.layers()) {
    const std::optional<Standing> decreed = decreed_standing(layer, rules);
    result.push_back(decreed ? *decreed : measured_standing(layer, rules, total_cost));
  }
  return result;
}

}  // namespace assay
