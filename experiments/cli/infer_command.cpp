#include <CLI/CLI.hpp>

#include "experiments/cli/command.h"
#include "experiments/cli/flag_checks.h"
#include "experiments/cli/text_table.h"
#include "experiments/studies/model/infer_study.h"

namespace assay {
namespace {

struct InferFlags {
  std::string model;
  std::string samples;
  std::string plan;
  std::string algorithm = "auto";
  std::string outputs;
  int repeat = 1;
};

std::string describe_runs(const InferResult& result) {
  TextTable table({"samples", fmt::format("{} ({} runs)", result.samples, result.runs)});
  table.add_row({"median", fmt::format("{:.4g} ms ± {:.2g} for one sample, warm",
                                       result.time.median_ms, result.time.noise_ms)});
  table.add_row({"skeletons", fmt::format("{} hits, {} misses, {} evictions; {:.3g} ms building",
                                          result.cache.hits, result.cache.misses,
                                          result.cache.evictions, result.cache.build_ms)});
  table.add_row({"machine", describe_machine(result.provenance)});
  return table.format();
}

}  // namespace

CommandAction define_infer(CLI::App& app) {
  const auto flags = std::make_shared<InferFlags>();
  app.add_option("model", flags->model, "An ONNX file")->required()->type_name("MODEL.onnx");
  app.add_option("--samples", flags->samples, "An .npz or .npy file, or a folder of them")
      ->required()
      ->type_name("PATH");
  app.add_option("--plan", flags->plan, "Apply a saved precision result")->type_name("RESULT.json");
  app.add_option("--algorithm", flags->algorithm,
                 "Force a convolution algorithm: " + kConvolutionAlgorithmNames.list())
      ->type_name("NAME");
  app.add_option("--outputs", flags->outputs, "Store the model's outputs")
      ->type_name("OUT.npz")
      ->group(kOutputFlags);
  app.add_option("--repeat", flags->repeat, "Go through the samples this many times");
  return [flags](const RunOptions& run, const Monitor& monitor) {
    const bool keep = !flags->outputs.empty();
    const InferResult result =
        run_infer({run, flags->model, flags->samples, flags->plan,
                   kConvolutionAlgorithmNames.parse(flags->algorithm), flags->repeat, keep},
                  monitor);
    if (keep) write_npz(flags->outputs, result.outputs);
    return CommandOutput{to_json(result), describe_runs(result), to_table(result)};
  };
}

}  // namespace assay
