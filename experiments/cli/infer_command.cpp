#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "experiments/cli/command.h"
#include "experiments/cli/flag_checks.h"
#include "experiments/cli/sample_flags.h"
#include "experiments/cli/text_table.h"
#include "experiments/studies/model/infer_file.h"

namespace assay {
namespace {

struct InferFlags {
  std::string model;
  std::string samples;
  std::string plan;
  std::string algorithm = "auto";
  std::string outputs;
  int repeat = 1;
  bool profile = false;
  ImageOptions images;
};

// The nodes that ran, costliest first, and then their totals by operator.
std::string describe_profile(const ModelProfile& profile) {
  std::map<NodeId, std::string> guests;
  std::vector<NodeProfile> ran;
  for (const NodeProfile& node : profile.nodes) {
    if (node.runs > 0) ran.push_back(node);
    if (!node.fused_into) continue;
    std::string& list = guests[*node.fused_into];
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", node.op, node.id);
  }
  if (profile.output_copies.runs > 0) {
    NodeProfile& copies = ran.emplace_back(profile.output_copies);
    copies.id = -1;
    copies.op = "(copying outputs)";
  }
  std::ranges::stable_sort(ran, std::greater(), &NodeProfile::share);

  TextTable nodes({">id", "name", "op", ">ms", ">share", ">GFLOP/s", "fused into it"});
  std::map<std::string, double> shares;
  for (const NodeProfile& node : ran) {
    nodes.add_row({node.id < 0 ? "" : std::to_string(node.id), node.name, node.op,
                   fmt::format("{:.4f}", node.time_ms), fmt::format("{:.1f}%", 100 * node.share),
                   node.gflops ? fmt::format("{:.1f}", *node.gflops) : "", guests[node.id]});
    shares[node.op] += node.share;
  }
  std::vector<std::pair<std::string, double>> by_op(shares.begin(), shares.end());
  std::ranges::stable_sort(by_op, std::greater(), [](const auto& entry) { return entry.second; });
  TextTable ops({"op", ">share"});
  for (const auto& [op, share] : by_op) ops.add_row({op, fmt::format("{:.1f}%", 100 * share)});
  return nodes.format() + '\n' + ops.format() + '\n';
}

std::string describe_runs(const InferResult& result) {
  TextTable table({"samples", fmt::format("{} ({} runs)", result.samples, result.runs)});
  table.add_row({"median", fmt::format("{:.4g} ms ± {:.2g} for one sample, warm",
                                       result.time.median_ms, result.time.noise_ms)});
  table.add_row({"skeletons", fmt::format("{} hits, {} misses, {} evictions; {:.3g} ms building",
                                          result.cache.hits, result.cache.misses,
                                          result.cache.evictions, result.cache.build_ms)});
  table.add_row({"machine", describe_machine(result.provenance)});
  std::string text = (result.profile ? describe_profile(*result.profile) : "") + table.format();
  for (const std::string& note : result.notes) text += wrapped(note);
  return text;
}

}  // namespace

CommandAction define_infer(CLI::App& app) {
  const auto flags = std::make_shared<InferFlags>();
  app.add_option("model", flags->model, "An ONNX file")->required()->type_name("MODEL.onnx");
  app.add_option("--samples", flags->samples, kSamplesHelp)->required()->type_name("PATH");
  add_image_flags(app, flags->images);
  app.add_option("--plan", flags->plan, "Apply a saved precision result")->type_name("RESULT.json");
  app.add_option("--algorithm", flags->algorithm,
                 "Force a convolution algorithm: " + kConvolutionAlgorithmNames.list())
      ->type_name("NAME");
  app.add_option("--outputs", flags->outputs, "Store the model's outputs")
      ->type_name("OUT.npz")
      ->group(kOutputFlags);
  app.add_option("--repeat", flags->repeat, "Go through the samples this many times");
  app.add_flag("--profile", flags->profile, "Also list each node's time, GFLOP/s and share");
  return [flags](const RunOptions& run, const Monitor& monitor) {
    const bool keep = !flags->outputs.empty();
    const InferResult result = run_infer({run, flags->model, flags->samples, flags->plan,
                                          kConvolutionAlgorithmNames.parse(flags->algorithm),
                                          flags->repeat, keep, flags->profile, flags->images},
                                         monitor);
    if (keep) write_npz(flags->outputs, result.outputs);
    return CommandOutput{to_json(result), describe_runs(result), to_table(result)};
  };
}

}  // namespace assay
