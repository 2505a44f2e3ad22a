#include "experiments/cli/flag_checks.h"

#include <CLI/CLI.hpp>

#include "assay/formats/file.h"
#include "assay/formats/input_guard.h"
#include "experiments/studies/free_space.h"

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

bool is_in_new_folder(const CLI::App& command, const std::filesystem::path& output) {
  const auto folder = std::filesystem::absolute(output).parent_path();
  std::error_code ignored;
  return !exists(folder, ignored) &&
         std::ranges::any_of(command.get_options(), [&](const CLI::Option* flag) {
           return flag->get_type_name() == kNewFolderType && flag->count() > 0 &&
                  names_same_file(folder / "", std::filesystem::path(flag->results().front()) / "");
         });
}

// A unit may follow the number, as in "064MiB", and the parser skips spaces before it, as in "8,
// 010".
std::string without_leading_zeros(std::string value) {
  const size_t digits = value.find_first_not_of(" \t\n\v\f\r");
  if (digits > 0 && digits != std::string::npos) {
    return value.substr(0, digits) + without_leading_zeros(value.substr(digits));
  }
  const size_t first = value.starts_with('-') || value.starts_with('+') ? 1 : 0;
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == ' '; };
  if (!std::all_of(value.begin() + first, value.end(), is_word)) return value;
  while (value[first] == '0' && value[first + 1] >= '0' && value[first + 1] <= '9') {
    value.erase(first, 1);
  }
  return value;
}

void check_output(const CLI::App& command, const CLI::Option& flag, const std::string& path) {
  if (!is_in_new_folder(command, path)) require_room_for(path);
  for (const CLI::Option* other : command.get_options()) {
    for (const std::string& value : other->results()) {
      if (other == &flag || !names_same_file(path, value)) continue;
      refuse("{} {}: this clashes with {} {}, which will not be overwritten", flag.get_name(), path,
             other->get_name(), value);
    }
  }
  announce_output(path);
}

}  // namespace

bool takes_path(const CLI::Option& flag) {
  const std::string type = flag.get_type_name();
  const size_t dot = type.find('.');
  const bool has_extension = dot != std::string::npos && std::islower(type[dot + 1]) != 0;
  return type == "PATH" || type == "FILE" || type == kNewFolderType || has_extension;
}

void read_numbers_as_decimal(CLI::App& command) {
  for (CLI::Option* flag : command.get_options()) {
    const std::string type = flag->get_type_name();
    if (takes_path(*flag) || type.empty() || type == "TEXT" || type == "NAME" || type == "COMMAND")
      continue;
    flag->transform(std::function<std::string(std::string)>(without_leading_zeros));
  }
}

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
