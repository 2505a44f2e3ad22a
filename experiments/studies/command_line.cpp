#include "experiments/studies/command_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace assay {
namespace {

// Keeps a path from passing for a flag.
std::string path_word(const std::string& path) {
  return shell_quoted(path.starts_with('-') ? "./" + path : path);
}

std::string flag_words(const std::string& flag, std::string_view value) {
  return fmt::format(" {}{}{}", shell_quoted("--" + flag), value.starts_with('-') ? '=' : ' ',
                     shell_quoted(value));
}

// A repeated flag's values are stored with spaces between them. A name may hold spaces too, so a
// value ends only at the first space after its "=".
std::string repeated_flag_words(const std::string& flag, std::string_view values) {
  std::string words;
  while (!values.empty()) {
    const size_t end = std::min(values.find(' ', values.find('=')), values.size());
    words += flag_words(flag, values.substr(0, end));
    values.remove_prefix(std::min(end + 1, values.size()));
  }
  return words;
}

std::string input_words(std::string_view study, const Provenance& provenance) {
  std::string words;
  const bool folder = std::ranges::count(provenance.inputs, "data", &InputFile::role) > 1;
  bool has_subject = false;
  for (const InputFile& input : provenance.inputs) {
    if (provenance.options.contains(input.role)) continue;
    const bool is_flag = input.role == "model" ? study == "cache" : has_subject;
    if (folder && input.role == "data") {
      if (!has_subject) words += ' ' + path_word(std::filesystem::path(input.path).parent_path());
    } else {
      words += is_flag ? flag_words(input.role, input.path) : ' ' + path_word(input.path);
    }
    has_subject = true;
  }
  return words;
}

}  // namespace

std::string command_line(std::string_view study, const Provenance& provenance) {
  std::string line = "assay " + shell_quoted(study) + input_words(study, provenance);
  for (const auto& [flag, value] : provenance.options) {
    // The window's focus is already among the capacities.
    if (value.empty() || flag == "focus-capacity") continue;
    if (value == "0" && (flag == "max-bytes" || flag == "batch")) continue;  // As with no flag.
    if (value == "true") {
      line += ' ' + shell_quoted("--" + flag);
    } else {
      line += flag == "pin" || flag == "shape" || flag == "output-budget"
                  ? repeated_flag_words(flag, value)
                  : flag_words(flag, value);
    }
  }
  if (provenance.seed != RunOptions().seed) line += fmt::format(" --seed {}", provenance.seed);
  line += fmt::format(" --threads {}", provenance.threads);
  if (provenance.isa != kIsaNames.name(best_isa())) line += flag_words("isa", provenance.isa);
  return line;
}

}  // namespace assay
