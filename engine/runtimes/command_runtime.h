#pragma once

#include <string>

#include "assay/runtimes/runtime.h"

namespace assay {

/// Times each export, in the dialect of `runtime`, by running a shell command with the file's path
/// for its {}. The last line that it prints is milliseconds. Throws InputError if there is no {},
/// and its sessions do if the command fails or prints no time.
std::shared_ptr<Runtime> make_command_runtime(std::string command, std::string runtime);

}  // namespace assay
