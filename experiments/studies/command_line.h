#pragma once

#include <string>
#include <string_view>

#include "experiments/studies/provenance.h"

namespace assay {

/// `word` as a POSIX shell must be given it, in quotes only if it needs them.
std::string shell_quoted(std::string_view word);

/// The shell command that gives a result of `study` with this provenance again.
std::string command_line(std::string_view study, const Provenance& provenance);

}  // namespace assay
