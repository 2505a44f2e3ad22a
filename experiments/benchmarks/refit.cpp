// What refitting weights to their rounded inputs gains, on samples that took no part in it.
//
//   assay-bench-refit FOLDER...
//
// Each folder has model.onnx, samples.npz and check.npz. For each of five seeds the model is
// calibrated as `assay precision --cost bitops` does it, and then run on check.npz in int8, with
// its refits and without them.

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "assay/onnx/import.h"
#include "assay/rewrites/rewrites.h"
#include "engine/onnx/dialects/dialect.h"
#include "engine/precision/evidence/measurement.h"
#include "engine/precision/loss/output_loss.h"
#include "engine/skeleton/input_layouts.h"
#include "engine/skeleton/routes.h"
#include "engine/skeleton/sample_runner.h"

namespace assay {
namespace {

constexpr uint64_t kSeeds = 5;

// The relative L2 error of all the outputs together.
double error_of(const SkeletonCompiler& model, const Plan& plan, std::span<const Sample> samples) {
  SampleRunner exact(model, {}, {});
  SampleRunner planned(model, plan, {});
  LossColumn column;
  for (const Sample& sample : samples) {
    const std::vector<Tensor> inputs = sample.inputs();
    const std::vector<Tensor> before = exact.run(inputs);
    const std::vector<Tensor> after = planned.run(inputs);
    for (size_t i = 0; i < before.size(); ++i)
      column.terms.push_back(difference_term(after[i], before[i]));
  }
  return column.value();
}

Plan all_in_int8(const QuantizedModel& model) {
  Plan plan;
  for (size_t index = 0; index < model.nodes.size(); ++index) {
    const std::vector<Form>& forms = model.nodes[index].forms;
    const auto form = std::ranges::find(forms, kFixedRuleScheme, &Form::scheme);
    if (form != forms.end()) plan.nodes[model.nodes[index].id] = model.node_plan(index, *form);
  }
  return plan;
}

QuantizedModel quantized_at(uint64_t seed, const Graph& graph, const SkeletonCompiler& compiled,
                            std::vector<Sample> samples) {
  const std::vector<Route> routes = find_routes(compiled, samples, {}, {});
  const std::vector<Layout> layouts = first_full_sample(samples).layouts;
  const GraphSummary summary = summarize(graph, {{layouts.begin(), layouts.end()}, {}});
  split_for_check(graph, samples, seed, {});
  samples.resize(samples.size() - held_out_count(samples.size()));
  return quantize_model({compiled, samples, {}},
                        {.file = graph,
                         .summary = summary,
                         .layers = average_work(routes),
                         .rules = dialects()[0].rules,
                         .is_for_speed = false,
                         .seed = seed},
                        {});
}

void measure_refits(const std::filesystem::path& folder) {
  const Graph graph =
      import_onnx(folder / "model.onnx", sample_array_names(folder / "samples.npz"));
  const Samples samples = read_samples(graph, folder / "samples.npz");
  const Samples check = read_samples(graph, folder / "check.npz");
  const SkeletonCompiler compiled(graph);
  const std::map<NodeId, const Node*> nodes = compiled.graph().nodes_by_id();
  for (uint64_t seed = 1; seed <= kSeeds; ++seed) {
    QuantizedModel model = quantized_at(seed, graph, compiled, samples.items);
    const Plan with = all_in_int8(model);
    std::vector<NodeId> refitted;
    for (QuantizedNode& node : model.nodes) {
      if (!node.refits.empty()) refitted.push_back(node.id);
      node.refits.clear();
    }
    const Plan without = all_in_int8(model);
    fmt::print("{}, seed {}: {} of {} layers refitted; all in int8, {:.3f}% becomes {:.3f}%\n",
               folder.string(), seed, refitted.size(), with.nodes.size(),
               100 * error_of(compiled, without, check.items),
               100 * error_of(compiled, with, check.items));
    for (const NodeId id : refitted) {
      const SkeletonCompiler head =
          compiled.for_variant(cut(compiled.graph(), {nodes.at(id)->outputs[0]}));
      const auto own_error = [&](const Plan& plan) {
        return error_of(head, {"", {{id, plan.nodes.at(id)}}}, check.items);
      };
      fmt::print("  {:.3f} of the squared error is left at the output of {}\n",
                 std::pow(own_error(with) / own_error(without), 2), nodes.at(id)->name);
    }
  }
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  try {
    if (argc < 2) assay::refuse("usage: assay-bench-refit FOLDER...");
    for (const char* folder : std::span(argv + 1, argc - 1)) assay::measure_refits(folder);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
