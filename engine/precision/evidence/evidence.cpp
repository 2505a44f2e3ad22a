#include "engine/precision/evidence/evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "engine/core/transformed.h"

namespace assay {
namespace {

bool forgoes_equalizing(const NodeEvidence& node, const Form& form) {
  return !form.equalized && std::ranges::any_of(node.options, [&](const Option& other) {
    return other.form.scheme == form.scheme && other.form.equalized;
  });
}

// What tells one uniform plan from another, the most telling first.
auto traits_of(const NodeEvidence& node, const Option& option) {
  const Form& form = option.form;
  return std::tuple(form.scheme, form.has_kernel, form.weight_bits, forgoes_equalizing(node, form),
                    form.has_one_scale, option.algorithm, form.narrows_activations,
                    node.kind == LayerKind::ActivationProduct, form.rounds_residual);
}

using Traits = decltype(traits_of({}, {}));

size_t nearest_option(const NodeEvidence& node, const Traits& wanted) {
  size_t nearest = 0;
  std::optional<std::array<bool, 5>> best;
  for (size_t index = 0; index < node.options.size(); ++index) {
    const auto [scheme, has_kernel, bits, forgoes, has_one_scale, algorithm, narrows, is_product,
                rounds_residual] = traits_of(node, node.options[index]);
    if (std::tie(scheme, has_kernel, narrows, is_product) !=
        std::tie(get<0>(wanted), get<1>(wanted), get<6>(wanted), get<7>(wanted)))
      continue;
    const std::array agrees{bits == get<2>(wanted), forgoes == get<3>(wanted),
                            has_one_scale == get<4>(wanted), rounds_residual == get<8>(wanted),
                            algorithm == get<5>(wanted)};
    if (best && agrees <= *best) continue;
    best = agrees;
    nearest = index;
  }
  return nearest;
}

}  // namespace

size_t NodeEvidence::best_like(size_t option) const {
  std::optional<size_t> best;
  for (size_t index = 0; index < options.size(); ++index) {
    if (options[index].form != options[option].form) continue;
    if (!best || options[index].cost() < options[*best].cost()) best = index;
  }
  return *best;
}

std::optional<size_t> NodeEvidence::find(Scheme scheme) const {
  for (size_t index = 0; index < options.size(); ++index) {
    if (options[index].form.scheme == scheme) return best_like(index);
  }
  return std::nullopt;
}

double NodeEvidence::noise(size_t one, size_t other) const {
  const auto of = [&](size_t option) { return options[option].time.value_or(Timing{}).noise_ms; };
  return std::hypot(of(one), of(other));
}

double Evidence::macs() const {
  double sum = 1;
  for (const NodeEvidence& node : nodes) sum += static_cast<double>(node.macs);
  return sum;
}

bool Evidence::has_any(const Selection& selection, bool (*holds)(Scheme)) const {
  for (size_t node = 0; node < nodes.size(); ++node) {
    if (holds(option(selection, node).form.scheme)) return true;
  }
  return false;
}

Selection Evidence::all_in(Scheme scheme) const {
  return transformed(nodes,
                     [&](const NodeEvidence& node) { return node.find(scheme).value_or(0); });
}

double Evidence::cost(const Selection& selection) const {
  double sum = rest_cost;
  for (size_t node = 0; node < nodes.size(); ++node) sum += option(selection, node).cost();
  for (const EdgeEvidence& edge : edges) {
    sum += edge.cost([&](size_t node) { return option(selection, node).is_in_region(); });
  }
  return sum;
}

double Evidence::bitops(const Selection& selection) const {
  double sum = 0;
  for (size_t node = 0; node < nodes.size(); ++node) sum += option(selection, node).bitops;
  return sum;
}

double Evidence::file_bytes(const Selection& selection) const {
  double sum = rest_bytes;
  for (size_t node = 0; node < nodes.size(); ++node) sum += option(selection, node).file_bytes;
  return sum;
}

std::vector<double> Evidence::errors(const Selection& selection) const {
  std::vector<double> sums;
  const auto add = [&](const std::vector<double>& parts, double times) {
    sums.resize(std::max(sums.size(), parts.size()));
    for (size_t part = 0; part < parts.size() && times != 0; ++part) {
      if (std::isfinite(sums[part])) sums[part] += times * parts[part];
    }
  };
  for (size_t node = 0; node < nodes.size(); ++node)
    add(option(selection, node).loss.errors, option(selection, node).growth());
  for (const SharedRounding& rounding : roundings) {
    const auto counted = std::ranges::count_if(
        rounding.nodes, [&](size_t node) { return option(selection, node).is_in_region(); });
    if (counted > 1) add(rounding.errors, static_cast<double>(1 - counted));
  }
  return sums;
}

double Evidence::added_share(const Selection& selection, size_t part,
                             double Option::* share) const {
  double error = 0;
  double added = 0;
  for (size_t node = 0; node < nodes.size(); ++node) {
    const Option& own = option(selection, node);
    if (part >= own.loss.errors.size() || !std::isfinite(own.loss.errors[part])) continue;
    error += own.loss.errors[part];
    added += own.loss.errors[part] * own.*share;
  }
  return error > 0 ? added / error : 0;
}

std::vector<UniformPlan> uniform_plans(const Evidence& evidence) {
  std::vector<Traits> seen;
  std::vector<UniformPlan> plans;
  for (const NodeEvidence& layer : evidence.nodes) {
    for (const Option& option : layer.options) {
      const Traits traits = traits_of(layer, option);
      if (!layer.is_layer || layer.is_table() || option.form.widens_on_load ||
          std::ranges::count(seen, traits) > 0)
        continue;
      seen.push_back(traits);
      UniformPlan& plan = plans.emplace_back(UniformPlan{option, {}, {}});
      for (const NodeEvidence& node : evidence.nodes) {
        const Option& nearest =
            node.options[plan.selection.emplace_back(nearest_option(node, traits))];
        const bool is_exact = node.is_layer ? traits_of(node, nearest) == traits
                                            : nearest.form.scheme == option.form.scheme;
        if (is_exact) plan.nodes.push_back(plan.selection.size() - 1);
      }
    }
  }
  return plans;
}

std::string describe_form(const NodeEvidence& node, const Form& form) {
  std::vector<std::string> details;
  if (node.is_layer && form.weight_bits != definition_of(form.scheme).used_weight_bits) {
    details.push_back(fmt::format("{}-bit weights", form.weight_bits));
  }
  if (has_groups(form.scheme)) {
    details.push_back(
        fmt::format("{}groups of {}", form.has_zero_points ? "" : "symmetric ", form.group_size));
  }
  if (node.has_filters() && has_groups(form.scheme) && form.narrows_activations)
    details.emplace_back("8-bit input");
  if (node.has_filters() && is_half(form.scheme) && !form.narrows_activations)
    details.emplace_back("weights only");
  if (node.is_table() && form.narrows_activations) details.emplace_back("tied input narrowed");
  if (form.has_one_scale) details.emplace_back("one scale");
  if (form.has_row_scales) details.emplace_back("row scales");
  if (form.rounds_residual) details.emplace_back("8-bit residual");
  if (forgoes_equalizing(node, form)) details.emplace_back("not equalised");
  if (details.empty()) return std::string(name_of(form.scheme));
  return fmt::format("{} ({})", name_of(form.scheme), fmt::join(details, ", "));
}

}  // namespace assay
