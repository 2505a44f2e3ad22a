#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "assay/core/monitor.h"
#include "experiments/studies/result_arrays.h"
#include "experiments/studies/runnable_model.h"
#include "experiments/studies/table.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace assay {

/// A study's result in each form that the common flags can ask for.
struct CommandOutput {
  Json json;
  std::string text;
  Table table;
  /// Why the exit status is 1 though there is a result. Empty if all went well.
  std::string failure{};
  NamedTensors arrays{};  ///< What is too large for the JSON.
};

/// Runs a study with the flags that were parsed.
using CommandAction = std::function<CommandOutput(const RunOptions&, const Monitor&)>;

struct Command {
  const char* name;
  const char* description;
  const char* example;  ///< Its arguments, for --help.
  /// Adds the command's own flags.
  CommandAction (*define)(CLI::App& app);
};

/// Those that an experiment may run.
std::vector<Command> study_commands();

/// In the order that --help lists them.
std::vector<Command> all_commands();

}  // namespace assay
