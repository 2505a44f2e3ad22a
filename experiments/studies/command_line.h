#pragma once

#include <string>
#include <string_view>

#include "assay/core/child_process.h"
#include "experiments/studies/provenance.h"

namespace assay {

/// The shell command that gives a result of `study` with this provenance again.
std::string command_line(std::string_view study, const Provenance& provenance);

}  // namespace assay
