#include "experiments/cli/command.h"

namespace assay {

// Each command is the function of that name, in a file of this folder.
#define ASSAY_COMMAND(name, description, example)    \
  extern CommandAction define_##name(CLI::App& app); \
  commands.push_back({#name, description, example, define_##name})

std::vector<Command> study_commands() {
  std::vector<Command> commands;
  ASSAY_COMMAND(inspect, "List a model's nodes, shapes and MACs", "model.onnx");
  ASSAY_COMMAND(infer, "Run a model on samples, and time it",
                "model.onnx --samples samples.npz --outputs out.npz");
  ASSAY_COMMAND(precision, "Choose each node's precision by measurement",
                "model.onnx --samples samples.npz --save plan.json --report plan.html");
  ASSAY_COMMAND(conv, "Time each convolution algorithm on a list of layers, or on a model's",
                "model.onnx --report layers.pdf");
  ASSAY_COMMAND(optimize, "Choose an optimiser for a problem, and learn from how it fares",
                "--stream 40 --after objective=hinge");
  ASSAY_COMMAND(cache, "Replay request shapes through the skeleton cache, and compare policies",
                "--generate zipf --policy lru,arc --capacity 16,64");
  ASSAY_COMMAND(analyze, "Measure the tensors of a matrix file or a model",
                "model.onnx --report weights.csv");
  return commands;
}

std::vector<Command> all_commands() {
  std::vector<Command> commands = study_commands();
  ASSAY_COMMAND(run, "Run the trials of an experiment file, or resume them",
                "sweep.toml --out results --report sweep.html");
  ASSAY_COMMAND(report, "Merge an experiment's shards, or compare saved results",
                "results plan.json --report all.pdf");
  return commands;
}

#undef ASSAY_COMMAND

}  // namespace assay
