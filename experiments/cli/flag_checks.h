#pragma once

#include "experiments/cli/command.h"

namespace assay {

/// The group, in --help, of every flag that names a file to write.
inline constexpr const char* kOutputFlags = "Files to write";

/// Throws InputError, before any work is done, for a parsed flag with an empty value, and for a
/// file to write that cannot be written or that another flag also names.
void check_flags(const CLI::App& command);

}  // namespace assay
