#pragma once

#include "experiments/cli/command.h"

namespace assay {

/// The group, in --help, of every flag that names a file to write.
inline constexpr const char* kOutputFlags = "Files to write";

/// The group of a flag that names a file which the command reads and then changes.
inline constexpr const char* kUpdatedFlags = "Files to add to";

/// The type, in --help, of a flag that names a folder which the command makes.
inline constexpr const char* kNewFolderType = "DIR";

/// Whether the flag's type in --help is that of a path: PATH, FILE, or a name with an extension.
bool takes_path(const CLI::Option& flag);

/// Keeps the parser from reading the command's numbers as octal, as it would "010".
void read_numbers_as_decimal(CLI::App& command);

/// Throws InputError, before any work is done, for a parsed flag with an empty value, and for a
/// file to write that cannot be written or that another flag also names. The others are announced,
/// so that the run stops if it comes to read one of them.
void check_flags(const CLI::App& command);

}  // namespace assay
