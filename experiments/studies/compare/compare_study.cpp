#include "experiments/studies/compare/compare_study.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "assay/onnx/import.h"
#include "assay/runtimes/delegation.h"
#include "engine/runtimes/interleaved_timing.h"
#include "engine/skeleton/sample_runner.h"
#include "experiments/studies/compare/layer_errors.h"
#include "experiments/studies/compare/matching.h"
#include "experiments/studies/compare/output_losses.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

// A layer has far more elements than an output, so these settle its error. Each takes three runs.
constexpr size_t kMostLayerSamples = 64;
constexpr TimingEffort kComparingEffort{
    .fewest_repetitions = 5, .duration_ms = 1500, .small_noise = 0.01, .rounds = 3};
constexpr TimingEffort kProfilingEffort{.fewest_repetitions = 5, .profiles = true};
// Of the largest accumulated loss. Where each layer adds its bit, none comes near.
constexpr double kJumpShare = 0.5;

// Puts `ports` in the order of `wanted`: by name, or as they are if no name is shared.
template <class Port, class ValueOf>
void align_ports(const Graph& original, const std::vector<Port>& wanted, const Graph& other,
                 std::vector<Port>& ports, const char* role, const ValueOf& value_of) {
  const auto names_in_graph = [&](const Graph& graph, const std::vector<Port>& list) {
    return names_in(list, [&](const Port& port) { return graph.values[value_of(port)].name; });
  };
  const Words ours = names_in_graph(original, wanted);
  const Words theirs = names_in_graph(other, ports);
  if (ours.size() == theirs.size() && std::ranges::find_first_of(ours, theirs) == ours.end())
    return;
  if (!std::ranges::is_permutation(ours, theirs))
    refuse("its {} are {}, and the original's are {}", role, fmt::join(theirs, ", "),
           fmt::join(ours, ", "));
  const std::vector<Port> given = ports;
  for (size_t index = 0; index < ours.size(); ++index)
    ports[index] = given[std::ranges::find(theirs, ours[index]) - theirs.begin()];
}

void align_with(const Graph& original, Graph& other) {
  align_ports(original, original.inputs, other, other.inputs, "inputs",
              std::mem_fn(&GraphInput::value));
  align_ports(original, original.outputs, other, other.outputs, "outputs", std::identity());
}

void add_kernels(const std::vector<KernelProfile>& profile, const Graph& other,
                 CompareResult& result) {
  std::map<std::string, KernelKind> kinds;
  std::set<NodeId> in_floats;
  double total_ms = 0;
  for (const KernelProfile& kernel : profile) {
    const double ms = Timing::of(kernel.repetitions_ms).median_ms;
    KernelKind& kind = kinds[kernel.kernel];
    kind = {kernel.kernel, kind.count + 1, kind.share + ms,
            kernel.converts || kernel.kernel == "Cast" || kernel.kernel.ends_with("uantizeLinear")};
    total_ms += ms;
    if (!kind.converts && !kind.multiplies_integers())
      in_floats.insert(kernel.nodes.begin(), kernel.nodes.end());
  }
  for (auto& [name, kind] : kinds) {
    kind.share = total_ms > 0 ? kind.share / total_ms : 0;
    result.kernels.push_back(kind);
  }
  std::ranges::stable_sort(result.kernels, std::greater(), &KernelKind::share);
  const std::map<NodeId, const Node*> nodes = other.nodes_by_id();
  for (const NodeId layer : layers_between_dequantizers(other)) {
    if (in_floats.contains(layer)) result.unfused.push_back(nodes.at(layer)->name);
  }
}

void compare_speeds(Runtime& runtime, const Graph& original, const Graph& other,
                    std::span<const Sample> samples, const Target& target, const Monitor& monitor,
                    CompareResult& result) {
  monitor.report("Timing both", 0);
  const RuntimeModel ours{original, SkeletonCompiler(original), target};
  const RuntimeModel theirs{other, SkeletonCompiler(other), target};
  const std::vector<Route> routes = find_routes(ours.compiled, samples, target, monitor);
  const auto time = [&](const TimingEffort& effort) {
    Speed speed = time_other_model(runtime, ours, theirs, routes, effort, monitor);
    if (!speed.refusal.empty()) refuse("{}: {}", other.origin.path.string(), speed.refusal);
    return speed;
  };
  const Speed speed = time(kComparingEffort);
  result.speedup = speed.speedup;
  result.speedup_noise = speed.noise;
  result.original_ms = speed.original.median_ms;
  result.other_ms = speed.time.median_ms;
  result.phases = speed.phases;
  add_kernels(time(kProfilingEffort).kernels, other, result);
}

double worst_of(const std::vector<ComparedOutput>& outputs) {
  return std::ranges::max(outputs, {}, &ComparedOutput::loss).loss;
}

}  // namespace

// As the three runtimes name their kernels.
bool KernelKind::multiplies_integers() const {
  return !converts && std::ranges::any_of(
                          std::array{"QLinear", "QGemm", "QAttention", "Integer", "Quantize",
                                     "NBits", "8", "dynamic"},
                          [&](const char* mark) { return kernel.find(mark) != std::string::npos; });
}

const ComparedLayer* CompareResult::first_jump() const {
  std::vector<const ComparedLayer*> in_order;
  double peak = 0;
  for (const ComparedLayer& layer : layers) {
    in_order.push_back(&layer);
    peak = std::max(peak, layer.accumulated_loss);
  }
  std::ranges::sort(in_order, {}, &ComparedLayer::place);
  double highest = 0;
  for (const ComparedLayer* layer : in_order) {
    // A small tensor, such as the last, may show more of an error that it only passes on.
    const double rise = std::min(layer->accumulated_loss - highest, layer->own_loss);
    if (peak > 0 && rise >= kJumpShare * peak) return layer;
    highest = std::max(highest, layer->accumulated_loss);
  }
  return nullptr;
}

CompareResult run_compare(const CompareOptions& options, const Monitor& monitor) {
  if (options.max_loss && !(*options.max_loss >= 0)) refuse("--max-loss must be 0 or more");
  CompareResult result{.provenance = provenance_with(options), .max_loss = options.max_loss};
  monitor.report("Reading", 0);
  const auto load = [&](const std::filesystem::path& path) {
    return load_runnable_model(path, result.provenance, options.samples, options.images,
                               [&] { return open_host(options.runtime, monitor); });
  };
  const Graph original = load(options.model);
  Graph other = load(options.other);
  result.provenance.inputs.back().role = "other";
  located_at(options.other.string(), [&] { align_with(original, other); });
  const Samples samples = load_samples(original, options.samples, options.images, result.provenance,
                                       monitor.part(0, 0.05), options.sequences);
  result.samples = std::ssize(samples.items);
  result.notes = samples.notes;
  for (const Graph* graph : std::array<const Graph*, 2>{&original, &other}) {
    if (has_placeholders(*graph) && std::ranges::count(result.notes, graph->notes.back()) == 0)
      result.notes.push_back(graph->notes.back());
  }

  const Target target = tuned_target_of(options.run);
  const std::shared_ptr<Runtime> runtime =
      open_runtime(options.runtime, options.run.threads, monitor);
  result.runtime = runtime->identity();
  with_threads(target.threads, [&] {
    const auto losses_in = [&](Runtime& where, const Monitor& part) {
      return compare_outputs(where, original, other, samples.items, options.metric, target, part);
    };
    result.outputs = losses_in(*runtime, monitor.part(0.05, 0.25));
    result.exact_loss = result.loss = worst_of(result.outputs);
    if (result.runtime.name != RuntimeIdentity().name)
      result.exact_loss = worst_of(losses_in(*make_engine_runtime(), monitor.part(0.25, 0.45)));
    monitor.report("Comparing the layers", 0.45);
    result.layers =
        compare_layers(original, other, spread_samples(samples.items, kMostLayerSamples), target,
                       monitor.part(0.45, 0.75));
    compare_speeds(*runtime, original, other, samples.items, target, monitor.part(0.75, 1), result);
  });
  std::ranges::stable_sort(result.layers, std::greater(), &ComparedLayer::own_loss);
  return result;
}

Study define_compare() {
  return make_study<CompareOptions>(
      {"compare", "Find why a quantised or converted model is wrong, or slow",
       "model.onnx small.onnx --samples samples.npz"},
      run_compare);
}

}  // namespace assay
