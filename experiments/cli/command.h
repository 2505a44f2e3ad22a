#pragma once

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/tensor/layout.h"
#include "experiments/studies/result_file.h"
#include "experiments/studies/table.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace assay {

/// A study's result in each form that the common flags can ask for.
struct CommandOutput {
  Json json;
  std::string text;
  Table table;
};

/// Runs a study with the flags that were parsed.
using CommandAction = std::function<CommandOutput(const RunOptions&, const Monitor&)>;

struct Command {
  const char* name;
  const char* description;
  /// Adds the command's own flags.
  CommandAction (*define)(CLI::App& app);
};

/// In the order that --help lists them.
std::vector<Command> all_commands();

/// Reads values of --shape, such as "image=1x3x224x224".
std::map<std::string, Shape> parse_shapes(const std::vector<std::string>& flags);

}  // namespace assay
