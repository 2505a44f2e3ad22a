#include "experiments/studies/result_paths.h"

#include <algorithm>
#include <cstdlib>

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInputsFromField = "inputs_from";
constexpr const char* kRelativeFilesField = "relative_files";

// Links are followed, since ".." leads out of a link's target and not back to the link.
fs::path real_place_of(const fs::path& path) {
  std::error_code unreadable;
  const fs::path whole = fs::absolute(path.empty() ? "." : path);
  const fs::path real = fs::weakly_canonical(whole, unreadable);
  const fs::path& known = unreadable ? whole : real;
  return known.has_filename() ? known : known.parent_path();
}

fs::path real_folder_of(const fs::path& file) { return real_place_of(file).parent_path(); }

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

void cut_prefixes(Json& result, std::span<const std::string> prefixes) {
  if (result.is_string()) {
    auto& text = result.get_ref<std::string&>();
    text = without_prefixes(std::move(text), prefixes);
  } else if (result.is_structured()) {
    for (Json& part : result) cut_prefixes(part, prefixes);
  }
}

}  // namespace

std::optional<fs::path> way_between(const fs::path& folder, const fs::path& target) {
  std::error_code ignored;
  const fs::path from = real_place_of(folder);
  // A link to a file keeps its own name.
  const fs::path to = fs::is_directory(target, ignored) || !target.has_filename()
                          ? real_place_of(target)
                          : real_place_of(target.parent_path()) / target.filename();
  if (lies_in(to, from)) return to.lexically_relative(from);
  const fs::path top = to.relative_path().empty() ? to : "/" / *to.relative_path().begin();
  if (!lies_in(from, top)) return std::nullopt;
  const char* home = std::getenv("HOME");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  if (home != nullptr && lies_in(to, real_place_of(home)) && !lies_in(from, real_place_of(home))) {
    return std::nullopt;
  }
  return to.lexically_relative(from);
}

fs::path path_seen_from(const fs::path& folder, const fs::path& path) {
  return path.is_relative() ? path : way_between(folder, path).value_or(path);
}

std::string marked_prefix(const fs::path& folder) { return real_place_of(folder).string() + "/./"; }

std::string without_prefixes(std::string text, std::span<const std::string> prefixes) {
  for (const std::string& prefix : prefixes) {
    for (size_t at = 0; !prefix.empty() && (at = text.find(prefix, at)) != std::string::npos;) {
      text.erase(at, prefix.size());
    }
  }
  return text;
}

std::array<std::string, 2> trial_prefixes(const std::filesystem::path& experiment_folder,
                                          const std::filesystem::path& result) {
  std::array prefixes{marked_prefix(experiment_folder), marked_prefix(result.parent_path())};
  // One may end with the other.
  if (prefixes[0].size() < prefixes[1].size()) std::swap(prefixes[0], prefixes[1]);
  return prefixes;
}

void make_trial_movable(Json& result, const std::filesystem::path& experiment_folder,
                        const std::filesystem::path& file) {
  cut_prefixes(result, trial_prefixes(experiment_folder, file));
  record_inputs_folder(result, file.parent_path(), experiment_folder);
}

void record_inputs_folder(Json& result, const fs::path& result_folder,
                          const fs::path& inputs_folder) {
  const std::optional<fs::path> way = way_between(result_folder, inputs_folder);
  if (way && !result.at("provenance").at("inputs").empty()) {
    result[kInputsFromField] = way->string();
  }
}

void resolve_inputs(Json& result, const fs::path& file) {
  if (!result.contains(kInputsFromField)) return;
  const fs::path start =
      real_place_of(real_folder_of(file) / result[kInputsFromField].get<std::string>());
  Json& provenance = result.at("provenance");
  Json& options = provenance.at("options");
  for (Json& input : provenance.at("inputs")) {
    const auto written = input.at("path").get<std::string>();
    input["path"] = (start / written).string();
    const auto flag = options.find(input.at("role").get<std::string>());
    if (flag != options.end() && *flag == written) *flag = input["path"];
  }
  result.erase(kInputsFromField);
}

bool names_trial_files(const Json& result) {
  const Json study = result.is_object() ? result.value("study", Json()) : Json();
  return study == "run" || study == "report";
}

void relate_trial_files(Json& comparison, const fs::path& file) {
  const fs::path folder = real_folder_of(file);
  for (Json& trial : comparison.at("trials")) {
    const fs::path own = trial.at("file").get<std::string>();
    if (!own.empty()) trial["file"] = real_place_of(own).lexically_relative(folder).string();
  }
  comparison[kRelativeFilesField] = true;
}

void resolve_trial_files(Json& comparison, const fs::path& file) {
  if (!comparison.contains(kRelativeFilesField)) return;
  const fs::path folder = real_folder_of(file);
  for (Json& trial : comparison.at("trials")) {
    const fs::path own = trial.at("file").get<std::string>();
    if (!own.empty()) trial["file"] = (folder / own).lexically_normal().string();
  }
  comparison.erase(kRelativeFilesField);
}

}  // namespace assay
