#include "experiments/studies/result_file.h"

#include <unistd.h>

#include "engine/core/printable.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "experiments/document/format.h"
#include "experiments/studies/provenance.h"
#include "experiments/studies/result_paths.h"

namespace assay {
namespace {

// Far deeper than any result. Copying a JSON value recurses, so depth must be bounded.
constexpr int kMaxJsonDepth = 64;

void require_shallow(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > kMaxJsonDepth) {
      refuse("it is nested more than {} deep", kMaxJsonDepth);
    }
  }
}

// An array that marks the file as a result's, and holds its format's version.
constexpr const char* kMarkName = "assay_result_version";

bool holds_result_arrays(const std::filesystem::path& path) {
  try {
    return !decode_npz(read_output_file(path), [](const auto& name) {
              return name == kMarkName;
            }).empty();
  } catch (const InputError&) {
    return false;
  }
}

// Turns what the JSON library throws into an InputError.
void read_result_fields(const std::function<void()>& read) {
  try {
    read();
  } catch (const Json::exception& error) {
    // The library's messages start with a code in brackets.
    const std::string_view message = error.what();
    refuse("the result is damaged: {}", message.substr(message.find("] ") + 2));
  }
}

NamedTensors load_arrays(const std::filesystem::path& path, const Json& result) {
  if (!result.contains("arrays") || result["arrays"].is_null()) return {};
  const std::filesystem::path beside = arrays_path(path);
  std::error_code ignored;
  if (!exists(beside, ignored)) {
    refuse("its weights are in {}, which --save writes beside it, and that file is missing",
           beside.string());
  }
  NamedTensors arrays = read_npz(beside);
  arrays.erase(kMarkName);
  if (result["arrays"] != hash_of_arrays(arrays).value_or("")) {
    refuse("{} is not the file that was saved with it", beside.string());
  }
  return arrays;
}

Json printable_result(Json result) {
  if (result.is_string()) return printable_lines(result.get_ref<const std::string&>());
  if (result.is_array()) {
    for (Json& part : result) part = printable_result(std::move(part));
  }
  if (!result.is_object()) return result;
  Json fields = Json::object();
  for (auto field = result.begin(); field != result.end(); ++field) {
    // A trial's file is opened, and never shown.
    const bool is_path = field.key() == "file" && field->is_string();
    fields[printable(field.key())] = is_path ? *field : printable_result(std::move(*field));
  }
  return fields;
}

}  // namespace

std::string format_result(const Json& result) {
  return with_controls_escaped(result.dump(2, ' ', false, Json::error_handler_t::replace)) + '\n';
}

void save_result(const std::filesystem::path& path, const Json& result) {
  if (!names_trial_files(result)) return write_file(path, format_result(result));
  Json movable = result;
  relate_trial_files(movable, path);
  write_file(path, format_result(movable));
}

void save_result(const std::filesystem::path& path, const StoredResult& stored) {
  const Json& result = stored.json;
  NamedTensors arrays = stored.arrays;
  const std::filesystem::path beside = arrays_path(path);
  std::error_code error;
  if (arrays.empty()) {
    // The arrays of the result that this one replaces go with it.
    const bool replaces = exists(path, error);
    save_result(path, result);
    if (replaces && !is_listed_input(beside) && holds_result_arrays(beside)) remove(beside, error);
    return;
  }
  require_writable(path);
  require_place_for_arrays(path);
  claim_output(beside);
  arrays[kMarkName] = Tensor::from_scalar(int64_t{kResultVersion});
  std::filesystem::path draft = beside;
  draft.replace_filename(fmt::format(".{}.{}.part", beside.filename().string(), getpid()));
  write_npz(draft, arrays);
  try {
    save_result(path, result);
    rename(draft, beside);
  } catch (...) {
    remove(draft, error);
    throw;
  }
}

Json load_result(const std::filesystem::path& path) {
  Json result = load_result_to_show(path);
  located_at(path.string(), [&] { read_result_fields([&] { resolve_inputs(result, path); }); });
  return result;
}

Json load_result_to_show(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  return located_at(path.string(), [&] {
    require_shallow(text);
    Json result;
    read_result_fields([&] { result = Json::parse(text); });
    if (!result.contains("study") || !result["study"].is_string() || !result.contains("version") ||
        !result["version"].is_number_unsigned()) {
      refuse("this is not a result that Assay saved");
    }
    if (result["version"] > kResultVersion) {
      refuse("the result has format version {}, and this Assay reads up to {}: use a newer one",
             result["version"].dump(), kResultVersion);
    }
    read_result_fields([&] { resolve_trial_files(result, path); });
    // They are part of the result, whether or not this run has a use for them.
    if (result.contains("arrays") && !result["arrays"].is_null()) list_input(arrays_path(path));
    return result;
  });
}

Json load_printable_result(const std::filesystem::path& path) {
  try {
    return printable_result(load_result_to_show(path));
  } catch (const InputError& error) {
    // A report quotes the message, and must not show where its author keeps things.
    const std::array folder{(path.parent_path() / "").string()};
    throw InputError(printable(without_prefixes(error.what(), folder)));
  }
}

StoredResult load_stored_result(const std::filesystem::path& path) {
  StoredResult stored{load_result(path)};
  try {
    stored.arrays = load_arrays(path, stored.json);
  } catch (const InputError& error) {
    stored.arrays_problem = fmt::format("{}: {}", path.string(), error.what());
  }
  return stored;
}

std::filesystem::path arrays_path(std::filesystem::path result) {
  return extension_of(result) == ".json" ? result.replace_extension(".npz") : result += ".npz";
}

std::optional<std::string> hash_of_arrays(const NamedTensors& arrays) {
  if (arrays.empty()) return {};
  std::string hashes;
  for (const auto& [name, array] : arrays) {
    const Tensor packed = array.contiguous();
    hashes += name + format_layout(packed.layout());
    hashes += content_hash({reinterpret_cast<const char*>(packed.raw()),
                            static_cast<size_t>(packed.layout().bytes())});
  }
  return content_hash(hashes);
}

void require_room_for(const std::filesystem::path& file) {
  constexpr uintmax_t kLeastFreeBytes = uintmax_t{1} << 20;
  require_writable(file);
  std::error_code unknown;
  const auto space = std::filesystem::space(std::filesystem::absolute(file).parent_path(), unknown);
  // Some network file systems give no size at all.
  if (unknown || space.capacity == 0 || space.available >= kLeastFreeBytes) return;
  refuse("{}: cannot be written: its disk has only {} free", file.string(),
         format_bytes(static_cast<int64_t>(space.available)));
}

void require_place_for_arrays(const std::filesystem::path& path) {
  const std::filesystem::path beside = arrays_path(path);
  std::error_code ignored;
  if (!exists(beside, ignored) || holds_result_arrays(beside)) return announce_output(beside);
  refuse("{}: its arrays would replace {}, which is no result's: choose another name",
         path.string(), beside.string());
}

void unlist_result_of_same_study(const std::filesystem::path& path, const Json& result) {
  if (!is_listed_input(path)) return;
  try {
    if (load_result_to_show(path).at("study") != result.at("study")) return;
  } catch (const InputError&) {
    return;  // It is no result, so it stays listed.
  }
  unlist_input(path);
  if (holds_result_arrays(arrays_path(path))) unlist_input(arrays_path(path));
}

}  // namespace assay
