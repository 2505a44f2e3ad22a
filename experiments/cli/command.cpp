#include "experiments/cli/command.h"

#include <charconv>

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
  ASSAY_COMMAND(optimize, "Choose an optimiser for a problem, and learn from how it fares");
  ASSAY_COMMAND(cache, "Replay request shapes through the skeleton cache, and compare policies");
  ASSAY_COMMAND(analyze, "Measure the tensors of a matrix file or a model");
  return commands;
}

#undef ASSAY_COMMAND

std::map<std::string, Shape> parse_shapes(const std::vector<std::string>& flags) {
  std::map<std::string, Shape> shapes;
  for (const std::string& flag : flags) {
    const auto malformed = [&] { refuse("--shape {}: write it as NAME=1x3x224x224", flag); };
    const size_t equals = flag.rfind('=');
    if (equals == std::string::npos) malformed();
    Shape shape;
    const char* end = flag.data() + flag.size();
    for (const char* at = flag.data() + equals; at != end;) {
      const auto [next, error] = std::from_chars(at + 1, end, shape.emplace_back());
      const bool separated = next == end || *next == 'x' || *next == 'X' || *next == ',';
      if (error != std::errc() || shape.back() < 0 || !separated) malformed();
      at = next;
    }
    shapes[flag.substr(0, equals)] = shape;
  }
  return shapes;
}

}  // namespace assay
