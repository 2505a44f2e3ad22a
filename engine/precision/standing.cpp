#include "assay/precision/standing.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace assay {
namespace {

bool matches(const SchemePin& pin, const std::string& name) {
  // A name may itself contain brackets or stars.
  return pin.pattern == name || fnmatch(pin.pattern.c_str(), name.c_str(), 0) == 0;
}

Standing standing_of(const LayerEvidence& layer, const PrecisionRules& rules) {
  using Reason = Standing::Reason;
  if (!layer.int8_obstacle.empty()) return {Reason::NoIntegerForm, {{Scheme::Fp32, 1}}};
  for (auto pin = rules.pins.rbegin(); pin != rules.pins.rend(); ++pin) {
    if (matches(*pin, layer.name)) return {Reason::Pinned, {{pin->scheme, 1}}};
  }
  Standing standing{Reason::Strategy, rules.strategy.priorities};
  std::map<Scheme, double>& priorities = standing.priorities;
  std::erase_if(priorities, [](const auto& entry) { return entry.second == 0; });
  const auto highest = [&] {
    return std::ranges::max_element(priorities, {}, [](const auto& entry) { return entry.second; })
        ->second;
  };
  if (const auto profile = rules.operation_profiles.find(layer.op);
      profile != rules.operation_profiles.end()) {
    if (profile->second.quantization_sensitive) return {Reason::SensitiveType, {{Scheme::Fp32, 1}}};
    const Scheme preferred = profile->second.recommended_scheme;
    if (priorities.contains(preferred)) priorities[preferred] = 2 * highest();
  }
  const double top = highest();
  for (auto& [scheme, priority] : priorities) priority /= top;
  return standing;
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
  for (const auto& [name, budget] : output_budgets) {
    require_amount(budget, "an output's budget");
    if (std::ranges::count(graph.outputs, name, &PortSummary::name) == 0) {
      refuse("there is a budget for \"{}\", but the model has no such output", name);
    }
  }
}

double PrecisionRules::budget_of(const std::string& output) const {
  const auto own = output_budgets.find(output);
  return own == output_budgets.end() ? criteria.max_accuracy_loss : own->second;
}

std::vector<Standing> standings(const PrecisionAnalysis& analysis, const PrecisionRules& rules) {
  for (const SchemePin& pin : rules.pins) {
    const auto honours = [&](const LayerEvidence& layer) {
      return layer.int8_obstacle.empty() && matches(pin, layer.name);
    };
    if (pin.scheme != Scheme::Fp32 && std::ranges::none_of(analysis.layers(), honours)) {
      refuse("the pin \"{}\" matches no node that can run in {}", pin.pattern,
             kSchemeNames.name(pin.scheme));
    }
  }
  std::vector<Standing> result;
  result.reserve(analysis.layers().size());
  for (const LayerEvidence& layer : analysis.layers()) result.push_back(standing_of(layer, rules));
  return result;
}

LossBudget::LossBudget(const PrecisionAnalysis& analysis, const PrecisionRules& rules) {
  for (size_t output = 0; output < analysis.output_parts().size(); ++output) {
    const double budget = rules.budget_of(analysis.summary().outputs[output].name);
    for (const size_t part : analysis.output_parts()[output]) {
      if (part >= parts_.size()) parts_.resize(part + 1, std::numeric_limits<double>::max());
      parts_[part] = std::min(parts_[part], budget);
    }
  }
}

bool LossBudget::is_zero() const { return std::ranges::count(parts_, 0.0) == std::ssize(parts_); }

double LossBudget::largest_share(const MeasuredLoss& loss,
                                 double (*amount)(const LossEstimate&)) const {
  double largest = 0;
  for (size_t part = 0; part < std::min(parts_.size(), loss.parts.size()); ++part) {
    const double lost = amount(loss.parts[part]);
    if (lost > 0) largest = std::max(largest, lost / parts_[part]);
  }
  return largest;
}

double LossBudget::share_spent(const MeasuredLoss& loss) const {
  return largest_share(loss, [](const LossEstimate& part) { return part.value; });
}

double LossBudget::share_at_risk(const MeasuredLoss& loss) const {
  return largest_share(loss, with_margin);
}

double with_margin(const LossEstimate& loss) {
  if (std::isinf(loss.upper_bound)) return loss.upper_bound;
  // No spread shows that ranges and weights were fitted to these very samples, or that they come
  // from few sources. Both matter more, the fewer they are.
  constexpr double kLeastOptimism = 1.15;
  constexpr double kOptimismSamples = 7;
  constexpr double kMostOptimism = 1.6;
  const double optimism = std::min(kLeastOptimism + kOptimismSamples / loss.samples, kMostOptimism);
  // The upper bound is that of the true loss. A new set of samples strays from that too: with as
  // many as the search had, the variance doubles.
  const double doubt = std::pow(loss.upper_bound, 2) - std::pow(loss.value, 2);
  return std::sqrt(std::pow(optimism * loss.value, 2) + std::numbers::sqrt2 * doubt);
}

}  // namespace assay
