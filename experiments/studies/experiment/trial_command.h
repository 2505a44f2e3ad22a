#pragma once

#include <functional>
#include <string>
#include <vector>

namespace assay {

/// One of a command's flags, which an experiment file may set.
struct TrialFlag {
  enum class Kind {
    Value,
    List,     ///< May be repeated.
    Switch,   ///< Takes no value.
    Input,    ///< A file or folder to read.
    Output,   ///< A file to write.
    Updated,  ///< A file to read and add to.
  };

  std::string name;  ///< With no dashes in front.
  Kind kind = Kind::Value;
  bool positional = false;
};

/// A study as an experiment sees it: the `assay` command of that name, and its flags.
struct TrialCommand {
  using Arguments = std::vector<std::string>;

  std::string name;
  std::vector<TrialFlag> flags;
  /// Only parses. Throws InputError.
  std::function<void(const Arguments&)> check;
};

}  // namespace assay
