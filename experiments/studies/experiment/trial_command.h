#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "assay/core/monitor.h"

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

/// A study as an experiment sees it: flags in, a stored result out.
struct TrialCommand {
  using Arguments = std::vector<std::string>;

  std::string name;
  std::vector<TrialFlag> flags;
  /// Only parses. Throws InputError.
  std::function<void(const Arguments&)> check;
  /// Returns the step that stores the result, so that a study's failure is told from the disk's.
  std::function<std::function<void(const std::filesystem::path&)>(const Arguments&, const Monitor&)>
      run;
};

}  // namespace assay
