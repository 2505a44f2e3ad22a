#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "assay/core/monitor.h"

namespace assay {

struct ChildOutcome {
  int status = 0;  ///< As a shell gives it: 128 more than the number of any signal that ended it.
  /// The last that are not blank, without the spaces around them.
  std::string last_output_line;
  std::string last_error_line;
};

/// Runs the program at `words[0]` to its end, with `input` as its standard input. If the monitor
/// asks to stop, the program and all that it started are ended, and this throws Cancelled.
ChildOutcome run_child(std::vector<std::string> words, std::string_view input,
                       const Monitor& monitor);

}  // namespace assay
