#pragma once

#include <span>
#include <string>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/core/timing.h"
#include "assay/graph/graph.h"

namespace assay {

/// Throws InputError unless the command has a {} for the path.
void require_timer_command(const std::string& command);

/// Exports each plan to a temporary file, and runs the user's shell command on them by turns. The
/// last line that it prints is a time in milliseconds. Throws InputError if it fails or prints
/// none.
std::vector<Timing> time_with_command(const std::string& command, const Graph& graph,
                                      std::span<const Plan> plans, const Monitor& monitor);

}  // namespace assay
