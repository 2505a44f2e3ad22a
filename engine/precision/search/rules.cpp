#include "engine/precision/search/rules.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

bool matches(const SchemePin& pin, const std::string& name) {
  // A name may itself contain brackets or stars.
  return pin.pattern == name || fnmatch(pin.pattern.c_str(), name.c_str(), 0) == 0;
}

bool takes_pin(const NodeEvidence& node, const SchemePin& pin) {
  return matches(pin, node.name) && node.find(pin.scheme);
}

// `is_served` says that some layer has one of the allowed schemes.
std::map<Scheme, double> priorities_of(const NodeEvidence& node, const PrecisionRules& rules,
                                       bool is_served) {
  std::map<Scheme, double> priorities = rules.strategy.priorities;
  // Only nodes with weights are asked to take a scheme.
  if (!node.has_filters() && !node.is_table() && priorities[kOriginalScheme] == 0)
    priorities[kOriginalScheme] = definition_of(kOriginalScheme).priority;
  std::erase_if(priorities,
                [&](const auto& entry) { return entry.second == 0 || !node.find(entry.first); });
  // The samples or the node's weights are at fault, and not the rules.
  if (priorities.empty() && (is_served || !node.range_obstacle.empty() || node.is_table()))
    return {{kOriginalScheme, 1}};
  if (priorities.empty()) {
    std::vector<std::string_view> own;
    for (const Option& option : node.options) {
      if (std::ranges::count(own, name_of(option.form.scheme)) == 0)
        own.push_back(name_of(option.form.scheme));
    }
    refuse("node \"{}\" has none of the allowed schemes in this runtime: its weights can be in {}",
           node.name, fmt::join(own, ", "));
  }
  const auto highest = [&] {
    return std::ranges::max_element(priorities, {}, [](const auto& entry) { return entry.second; })
        ->second;
  };
  const auto profile = rules.operation_profiles.find(node.op);
  if (profile != rules.operation_profiles.end() &&
      priorities.contains(profile->second.recommended_scheme)) {
    priorities[profile->second.recommended_scheme] = 2 * highest();
  }
  const double top = highest();
  for (auto& [scheme, priority] : priorities) priority /= top;
  return priorities;
}

Permission allow(const NodeEvidence& node, Permission::Reason reason,
                 const std::map<Scheme, double>& schemes) {
  Permission permission{reason};
  for (size_t option = 0; option < node.options.size(); ++option) {
    const auto scheme = schemes.find(node.options[option].form.scheme);
    if (scheme != schemes.end()) permission.priorities[node.best_like(option)] = scheme->second;
  }
  return permission;
}

Permission permission_for(const NodeEvidence& node, const PrecisionRules& rules, bool is_served) {
  using Reason = Permission::Reason;
  if (!node.obstacle.empty()) return allow(node, Reason::NoIntegerForm, {{kOriginalScheme, 1}});
  for (auto pin = rules.pins.rbegin(); pin != rules.pins.rend(); ++pin) {
    if (takes_pin(node, *pin)) return allow(node, Reason::Pinned, {{pin->scheme, 1}});
    // Its neighbours have a scheme that forms no region.
    if (!node.is_layer && matches(*pin, node.name)) break;
  }
  const auto profile = rules.operation_profiles.find(node.op);
  if (profile != rules.operation_profiles.end() && profile->second.quantization_sensitive) {
    return allow(node, Reason::SensitiveType, {{kOriginalScheme, 1}});
  }
  return allow(node, Reason::Strategy, priorities_of(node, rules, is_served));
}

void validate_pin(const SchemePin& pin, const GraphSummary& graph, const Evidence* evidence) {
  // Until there is Evidence, any node may turn out to join a region.
  const auto may_be_pinned = [&](const NodeSummary& node) {
    return matches(pin, node.name) &&
           (node.is_layer() || evidence == nullptr ||
            std::ranges::count(evidence->nodes, node.id, &NodeEvidence::id) > 0);
  };
  if (std::ranges::none_of(graph.nodes, may_be_pinned)) {
    refuse(
        "the pin \"{}\" matches the name of no Conv, MatMul, Gemm or embedding table, or node in "
        "their regions",
        pin.pattern);
  }
  if (evidence != nullptr && is_quantized(pin.scheme) &&
      std::ranges::none_of(evidence->nodes, [&](const NodeEvidence& node) {
        return takes_pin(node, pin) || (!node.is_measured && matches(pin, node.name));
      })) {
    const auto uncalibrated = std::ranges::find_if(evidence->nodes, [&](const NodeEvidence& node) {
      return matches(pin, node.name) && !node.range_obstacle.empty();
    });
    refuse("the pin \"{}\" matches no node that can run in {}{}", pin.pattern, name_of(pin.scheme),
           uncalibrated == evidence->nodes.end() ? "" : ": " + uncalibrated->range_obstacle);
  }
}

}  // namespace

void PrecisionRules::validate(const GraphSummary& graph, const Evidence* evidence) const {
  const auto require_amount = [](double value, std::string_view what) {
    if (!std::isfinite(value) || value < 0) refuse("{} must be 0 or more, not {}", what, value);
  };
  if (criteria.max_accuracy_loss != HUGE_VAL)
    require_amount(criteria.max_accuracy_loss, "the loss budget");
  if (max_bytes && *max_bytes <= 0) refuse("the largest size must be more than 0");
  if (max_bytes && evidence != nullptr && !evidence->nodes.empty() && !evidence->is_sized())
    refuse("a largest size needs an analysis whose cost is size");
  require_amount(criteria.min_speedup, "the least speed-up");
  require_amount(strategy.performance_weight, "the performance weight");
  require_amount(strategy.accuracy_weight, "the accuracy weight");
  double total_priority = 0;
  for (const auto& [scheme, priority] : strategy.priorities) {
    require_amount(priority, "a scheme's priority");
    total_priority += priority;
  }
  if (total_priority == 0) refuse("every scheme is forbidden");
  for (const SchemePin& pin : pins) validate_pin(pin, graph, evidence);
  for (const auto& [id, scheme] : pick) {
    if (id < 0 || id >= std::ssize(graph.nodes))
      refuse("the pick names node {}, but the model's ids are 0 to {}", id, graph.nodes.size() - 1);
    if (evidence == nullptr || !is_quantized(scheme)) continue;
    const auto node = std::ranges::find(evidence->nodes, id, &NodeEvidence::id);
    if (node == evidence->nodes.end() || !node->find(scheme))
      refuse("the pick asks for node {} (\"{}\") in {}, which it cannot run in", id,
             graph.nodes[id].name, name_of(scheme));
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

std::vector<Permission> permissions(const Evidence& evidence, const PrecisionRules& rules) {
  std::vector<Permission> result;
  result.reserve(evidence.nodes.size());
  const bool is_served = std::ranges::any_of(evidence.nodes, [&](const NodeEvidence& node) {
    return node.is_layer && std::ranges::any_of(rules.strategy.priorities, [&](const auto& entry) {
             return entry.second > 0 && node.find(entry.first);
           });
  });
  for (const NodeEvidence& node : evidence.nodes)
    result.push_back(permission_for(node, rules, is_served));
  return result;
}

std::vector<Permission> picked_permissions(const Evidence& evidence, const PrecisionRules& rules) {
  using enum Permission::Reason;
  std::vector<Permission> allowed = permissions(evidence, rules);
  for (size_t index = 0; index < allowed.size(); ++index) {
    if (allowed[index].reason == NoIntegerForm || allowed[index].reason == Pinned) continue;
    const NodeEvidence& node = evidence.nodes[index];
    const Scheme scheme = rules.pick.contains(node.id) ? rules.pick.at(node.id) : kOriginalScheme;
    allowed[index] = allow(node, Picked, {{scheme, 1}});
  }
  return allowed;
}

LossBudget::LossBudget(const Evidence& evidence, const PrecisionRules& rules) {
  for (const OutputEvidence& output : evidence.outputs) {
    const double budget = rules.budget_of(output.name);
    for (const size_t part : output.parts) {
      if (part >= parts_.size()) parts_.resize(part + 1, HUGE_VAL);
      parts_[part] = std::min(parts_[part], budget);
    }
  }
}

bool LossBudget::is_zero() const { return std::ranges::count(parts_, 0.0) == std::ssize(parts_); }

double LossBudget::largest_share(const MeasuredLoss& loss, double LossEstimate::* amount) const {
  double largest = 0;
  for (size_t part = 0; part < std::min(parts_.size(), loss.parts.size()); ++part) {
    const double lost = loss.parts[part].*amount;
    if (lost > 0 && parts_[part] != HUGE_VAL) largest = std::max(largest, lost / parts_[part]);
  }
  return largest;
}

double LossBudget::share_spent(const MeasuredLoss& loss) const {
  return largest_share(loss, &LossEstimate::value);
}

double LossBudget::share_at_risk(const MeasuredLoss& loss) const {
  return largest_share(loss, &LossEstimate::upper_bound);
}

}  // namespace assay
