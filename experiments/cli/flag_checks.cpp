#include "experiments/cli/flag_checks.h"

#include <CLI/CLI.hpp>

#include "assay/formats/file.h"

namespace assay {
namespace {

// Also true of an array file in a folder of samples, which is read as one of them.
bool names_same_file(const std::filesystem::path& output, const std::filesystem::path& other) {
  std::error_code ignored;
  const auto resolved = [&](const std::filesystem::path& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
  };
  const bool is_array = extension_of(output) == ".npz" || extension_of(output) == ".npy";
  return resolved(output) == resolved(other) ||
         (is_array && std::filesystem::equivalent(resolved(output).parent_path(), other, ignored));
}

void check_output(const CLI::App& command, const CLI::Option& flag, const std::string& path) {
  require_writable(path);
  for (const CLI::Option* other : command.get_options()) {
    for (const std::string& value : other->results()) {
      if (other == &flag || !names_same_file(path, value)) continue;
      refuse("{} {}: this clashes with {} {}, which will not be overwritten", flag.get_name(), path,
             other->get_name(), value);
    }
  }
}

}  // namespace

void check_flags(const CLI::App& command) {
  for (const CLI::Option* flag : command.get_options()) {
    // Most likely an unset shell variable, which must not pass for the default.
    if (std::ranges::count(flag->results(), "") > 0) refuse("{} is empty", flag->get_name());
  }
  for (const CLI::Option* flag : command.get_options()) {
    if (flag->get_group() != kOutputFlags) continue;
    for (const std::string& path : flag->results()) check_output(command, *flag, path);
  }
}

}  // namespace assay
