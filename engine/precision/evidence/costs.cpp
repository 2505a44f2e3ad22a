#include <algorithm>
#include <cmath>

#include "engine/precision/evidence/measurement.h"

namespace assay {
namespace {

constexpr TimingEffort kProfileEffort{
    .fewest_repetitions = 5, .duration_ms = 1500, .profiles = true};
// Forms with no kernel are far too slow for noise to matter.
constexpr TimingEffort kSlowFormEffort{.fewest_repetitions = 2, .profiles = true};
// Starting a kernel takes about as long as converting this many elements.
constexpr double kElementsPerKernel = 2000;
// Converting an element, with the change of layout that goes with it, as a few float MACs.
constexpr double kBitopsPerElement = 8 * 32 * 32;
constexpr double kNoticedStandardErrors = 2;
constexpr const char* kPartOfFusedKernel = "part of a fused kernel";

void add_repetitions(std::vector<double>& sums, const std::vector<double>& repetitions,
                     double overhead_ms, double share = 1) {
  sums.resize(std::max(sums.size(), repetitions.size()));
  for (size_t repetition = 0; repetition < repetitions.size(); ++repetition)
    sums[repetition] += share * std::max(repetitions[repetition] - overhead_ms, 0.0);
}

// A kernel that does the work of several nodes is the layer's.
std::optional<size_t> owner_of(const Evidence& evidence, const std::map<NodeId, size_t>& hosts,
                               const KernelProfile& kernel) {
  std::optional<size_t> owner;
  for (const NodeId id : kernel.nodes) {
    const auto host = hosts.find(id);
    if (host == hosts.end()) continue;
    if (!owner || (evidence.nodes[host->second].is_layer && !evidence.nodes[*owner].is_layer))
      owner = host->second;
  }
  return owner;
}

// The layers whose work a kernel does, each with its share of their MACs.
std::map<size_t, double> layer_shares(const Evidence& evidence,
                                      const std::map<NodeId, size_t>& hosts,
                                      const KernelProfile& kernel) {
  std::map<size_t, double> shares;
  double all = 0;
  for (const NodeId id : kernel.nodes) {
    const auto host = hosts.find(id);
    if (host == hosts.end()) continue;
    const auto macs = static_cast<double>(evidence.nodes[host->second].macs);
    if (macs > 0 && shares.emplace(host->second, macs).second) all += macs;
  }
  for (auto& [layer, share] : shares) share /= all;
  return shares;
}

double total_ms(const NodeTimes& times) {
  double sum = times.rest.median_ms;
  for (const Timing& node : times.nodes) sum += node.median_ms;
  return sum;
}

// What the kernels' times add up to beyond the time of the model when it is not being profiled.
double profiling_overhead_ms(const Speed& untouched) {
  double sum = 0;
  double least = untouched.original.median_ms;
  for (const KernelProfile& kernel : untouched.kernels) {
    const double ms = Timing::of(kernel.repetitions_ms).median_ms;
    sum += ms;
    least = std::min(least, ms);
  }
  const double each = (sum - untouched.original.median_ms) /
                      std::max(static_cast<double>(untouched.kernels.size()), 1.0);
  return std::clamp(each, 0.0, least);
}

// The most borders that a plan can have.
Selection alternate_layers(const Evidence& evidence, Selection selection) {
  bool is_inside = false;
  for (size_t node = 0; node < selection.size(); ++node) {
    if (evidence.nodes[node].is_layer) is_inside = !is_inside;
    if (!is_inside) selection[node] = 0;
  }
  return selection;
}

void set_edge_costs(Evidence& evidence, std::span<const QuantizedEdge> edges, double per_element,
                    double elements_per_kernel) {
  evidence.edges.clear();
  for (const QuantizedEdge& edge : edges) {
    const double cost = per_element * (static_cast<double>(edge.elements) + elements_per_kernel);
    evidence.edges.push_back(
        {edge.writer, edge.readers, cost, edge.is_always_dequantized ? 0 : cost});
  }
}

// Leaves regions to the layers alone. Returns whether any other node could have joined one.
bool close_regions(Evidence& evidence, const std::string& refusal) {
  bool has_closed = false;
  for (NodeEvidence& node : evidence.nodes) {
    if (node.is_layer || node.options.size() == 1) continue;
    node.options.resize(1);
    node.obstacle = "the runtime refused a plan in which such nodes did";
    has_closed = true;
  }
  if (has_closed)
    evidence.refusals.push_back("The runtime refused regions with nodes that are not layers: " +
                                refusal);
  return has_closed;
}

class CostReader {
 public:
  CostReader(Evidence& evidence, const std::map<NodeId, size_t>& hosts, const Speed& untouched)
      : evidence_(evidence),
        hosts_(hosts),
        overhead_ms_(profiling_overhead_ms(untouched)),
        original_ms_(untouched.original.median_ms),
        untouched_(times_of(untouched)) {
    evidence.rest_cost = untouched_.rest.median_ms;
    for (size_t node = 0; node < evidence.nodes.size(); ++node) {
      evidence.nodes[node].options[0].time = untouched_.nodes[node];
      evidence.nodes[node].options[0].kernel = untouched_.kernels[node];
    }
  }

  void read(const UniformPlan& plan, const Speed& speed) {
    if (!speed.refusal.empty()) {
      const size_t layer = *std::ranges::find_if(
          plan.nodes, [&](size_t node) { return evidence_.nodes[node].is_layer; });
      evidence_.refusals.push_back(
          fmt::format("The runtime refused {}: {}",
                      describe_form(evidence_.nodes[layer], plan.option.form), speed.refusal));
      return;
    }
    const NodeTimes times = times_of(speed);
    // The other nodes may have changed too, by a fusion that was lost or an opset that was raised.
    double change = times.rest.median_ms - untouched_.rest.median_ms;
    if (std::abs(change) <
        kNoticedStandardErrors * std::hypot(times.rest.noise_ms, untouched_.rest.noise_ms))
      change = 0;
    double changed_ms = 0;
    for (size_t node = 0; node < plan.selection.size(); ++node) {
      if (plan.selection[node] != 0) changed_ms += times.nodes[node].median_ms;
    }
    const double factor = changed_ms > 0 ? std::max(1 + change / changed_ms, kLeastFactor) : 1;
    // Where floats are multiplied as before, noise alone would make half of the layers look
    // quicker.
    const bool is_no_gain = is_narrow_float(plan.option.form.scheme) &&
                            total_ms(times) > (1 - kLeastNarrowGain) * total_ms(untouched_);
    for (const size_t node : plan.nodes) {
      Option& option = evidence_.nodes[node].options[plan.selection[node]];
      if (option.time) continue;
      option.time = {factor * times.nodes[node].median_ms, factor * times.nodes[node].noise_ms};
      option.kernel = times.kernels[node];
      // The rounding of other layers led the samples down another branch.
      if (evidence_.nodes[node].is_layer && option.kernel.empty())
        option.time = untouched_.nodes[node];
      if (is_no_gain && option.time->median_ms < untouched_.nodes[node].median_ms)
        option.time = untouched_.nodes[node];
    }
  }

  // What the plan takes beyond its nodes' own times is shared among its borders by their size.
  void read_borders(std::span<const QuantizedEdge> edges, const Selection& plan,
                    const Speed& speed) {
    const double unbordered = evidence_.cost(plan);
    set_edge_costs(evidence_, edges, 1, kElementsPerKernel);
    const double elements = evidence_.cost(plan) - unbordered;
    // A conversion is never free, though noise may hide what it costs.
    const double extra_ms = std::max(total_ms(times_of(speed)) - unbordered, speed.time.noise_ms);
    set_edge_costs(evidence_, edges, elements > 0 ? extra_ms / elements : 0, kElementsPerKernel);
  }

  // What runs as the original does takes its time. A table's look-up is too quick to tell apart.
  void settle_untimed() {
    for (NodeEvidence& node : evidence_.nodes) {
      for (Option& option : node.options) {
        if (!option.form.widens_on_load && !node.is_table()) continue;
        const Option& original = node.options[0];
        option.time = original.time;
        option.algorithm = original.algorithm;
        option.kernel = original.kernel;
      }
      const bool has_lost =
          std::erase_if(node.options, [](const Option& option) { return !option.time; }) > 0;
      if (has_lost && !is_quantized(node.options.back().form.scheme))
        node.obstacle = "the runtime refused the plans that had one";
    }
  }

 private:
  static constexpr double kLeastFactor = 0.25;
  static constexpr double kLeastNarrowGain = 0.05;

  // Plans that were not loaded together are brought to one scale by the original's time.
  NodeTimes times_of(const Speed& speed) const {
    NodeTimes times = attribute_kernels(evidence_, hosts_, speed.kernels, overhead_ms_);
    const double factor = original_ms_ / speed.original.median_ms;
    const auto rescale = [&](Timing& timing) {
      timing = {factor * timing.median_ms, factor * timing.noise_ms};
    };
    std::ranges::for_each(times.nodes, rescale);
    rescale(times.rest);
    return times;
  }

  Evidence& evidence_;
  const std::map<NodeId, size_t>& hosts_;
  double overhead_ms_;
  double original_ms_;
  NodeTimes untouched_;
};

}  // namespace

NodeTimes attribute_kernels(const Evidence& evidence, const std::map<NodeId, size_t>& hosts,
                            std::span<const KernelProfile> kernels, double overhead_ms) {
  NodeTimes times{{}, std::vector<std::string>(evidence.nodes.size()), {}};
  std::vector<std::vector<double>> repetitions(evidence.nodes.size());
  std::vector<double> rest;
  std::vector<double> nameless;
  std::optional<size_t> previous;
  for (auto kernel = kernels.begin(); kernel != kernels.end(); ++kernel) {
    std::optional<size_t> owner = owner_of(evidence, hosts, *kernel);
    const std::map<size_t, double> shares = layer_shares(evidence, hosts, *kernel);
    if (!kernel->converts && shares.size() > 1) {
      previous = owner;
      for (const auto& [layer, share] : shares) {
        add_repetitions(repetitions[layer], kernel->repetitions_ms, overhead_ms, share);
        times.kernels[layer] = kPartOfFusedKernel;
      }
      continue;
    }
    if (!kernel->converts) {
      previous = owner;
      if (owner)
        times.kernels[*owner] += (times.kernels[*owner].empty() ? "" : " + ") + kernel->kernel;
    } else if (!owner) {
      // A change of layout is for the kernel after it, or else the one before.
      const auto next = std::ranges::find(kernel, kernels.end(), false, &KernelProfile::converts);
      if (next != kernels.end()) owner = owner_of(evidence, hosts, *next);
      if (!owner) owner = previous;
    }
    add_repetitions(owner                   ? repetitions[*owner]
                    : kernel->nodes.empty() ? nameless
                                            : rest,
                    kernel->repetitions_ms, overhead_ms);
  }
  // Layers that have vanished are in kernels whose names say nothing of them, such as Attention.
  const auto hidden_macs = [&](size_t node) {
    return times.kernels[node].empty() ? static_cast<double>(evidence.nodes[node].macs) : 0;
  };
  double all_hidden = 0;
  for (size_t node = 0; node < repetitions.size(); ++node) all_hidden += hidden_macs(node);
  if (all_hidden == 0) add_repetitions(rest, nameless, 0);
  for (size_t node = 0; node < repetitions.size(); ++node) {
    if (hidden_macs(node) > 0 && !nameless.empty()) {
      add_repetitions(repetitions[node], nameless, 0, hidden_macs(node) / all_hidden);
      times.kernels[node] = kPartOfFusedKernel;
    }
    times.nodes.push_back(Timing::of(std::move(repetitions[node])));
  }
  times.rest = Timing::of(std::move(rest));
  return times;
}

void measure_costs(Evidence& evidence, std::span<const QuantizedEdge> edges,
                   const std::map<NodeId, size_t>& hosts, const PlanTimer& timer,
                   const Monitor& monitor) {
  monitor.report("Timing each kernel", 0);
  std::vector<UniformPlan> plans = uniform_plans(evidence);
  std::erase_if(plans,
                [&](const UniformPlan& plan) { return plan.selection == evidence.untouched(); });
  const auto slow = std::ranges::stable_partition(
      plans, [](const UniformPlan& plan) { return plan.option.form.has_kernel; });
  const std::span quick(plans.begin(), slow.begin());

  std::vector<Selection> selections{evidence.untouched()};
  std::optional<size_t> region_plan;
  for (const UniformPlan& plan : quick) {
    if (plan.option.is_in_region() && !region_plan && !edges.empty())
      region_plan = selections.size();
    selections.push_back(plan.selection);
  }
  if (region_plan) selections.push_back(alternate_layers(evidence, selections[*region_plan]));
  const std::vector<Speed> speeds = timer(selections, kProfileEffort);
  if (!speeds[0].refusal.empty())
    refuse("the runtime cannot profile the model: {}", speeds[0].refusal);
  if (region_plan && !speeds[*region_plan].refusal.empty() &&
      close_regions(evidence, speeds[*region_plan].refusal)) {
    measure_costs(evidence, edges, hosts, timer, monitor);
    return;
  }
  CostReader reader(evidence, hosts, speeds[0]);
  for (size_t index = 0; index < quick.size(); ++index)
    reader.read(quick[index], speeds[index + 1]);

  monitor.report("Timing each kernel", 0.7);
  std::vector<Selection> slow_selections;
  for (const UniformPlan& plan : slow) slow_selections.push_back(plan.selection);
  if (!slow.empty()) {
    const std::vector<Speed> slow_speeds = timer(slow_selections, kSlowFormEffort);
    for (size_t index = 0; index < slow.size(); ++index)
      reader.read(slow[index], slow_speeds[index]);
  }
  if (region_plan && speeds[*region_plan].refusal.empty() && speeds.back().refusal.empty()) {
    reader.read_borders(edges, selections.back(), speeds.back());
  }
  reader.settle_untimed();
}

void assume_edge_costs(Evidence& evidence, std::span<const QuantizedEdge> edges) {
  set_edge_costs(evidence, edges, kBitopsPerElement, 0);
}

}  // namespace assay
