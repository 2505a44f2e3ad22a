#include "experiments/cli/command.h"

namespace assay {

// Each command is the function of that name in its own file.
#define ASSAY_COMMAND(name, description)             \
  extern CommandAction define_##name(CLI::App& app); \
  commands.push_back({#name, description, define_##name})

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  ASSAY_COMMAND(inspect, "List a model's nodes, shapes and MACs");
  ASSAY_COMMAND(infer, "Run a model on samples, and time it");
  ASSAY_COMMAND(precision, "Choose each node's precision by measurement");
  ASSAY_COMMAND(conv, "Time each convolution algorithm on a list of layers, or on a model's");
  ASSAY_COMMAND(optimize, "Choose an optimiser for a problem, and learn from how it fares");
  ASSAY_COMMAND(cache, "Replay request shapes through the skeleton cache, and compare policies");
  ASSAY_COMMAND(analyze, "Measure the tensors of a matrix file or a model");
  return commands;
}

#undef ASSAY_COMMAND

}  // namespace assay
