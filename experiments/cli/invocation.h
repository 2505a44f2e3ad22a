#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiments/cli/command.h"
#include "experiments/studies/experiment/trial_command.h"

namespace assay {

/// The flags that every command has.
struct CommonFlags {
  bool json = false;
  std::string save;
  std::string report;
  RunOptions run;
  int parent_pid = 0;             ///< Of the experiment, if this is one of its trials.
  std::string experiment_folder;  ///< Where a trial's inputs start from.
};

/// A command whose flags have been parsed and checked.
struct Invocation {
  CommandAction action;
  CommonFlags flags;
};

/// Takes the arguments after the program's name. Empty if they asked for the help or the version,
/// which has then been printed. Throws InputError.
std::optional<Invocation> parse_invocation(std::vector<std::string> arguments);

/// The studies as an experiment checks them: through the same parser, with whatever flags it has.
std::vector<TrialCommand> trial_commands();

}  // namespace assay
