#include "experiments/studies/result_file.h"

#include <nlohmann/json.hpp>

#include "assay/core/printable.h"
#include "assay/formats/file.h"
#include "assay/formats/input_guard.h"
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

}  // namespace

Json result_header(std::string_view study, const Provenance& provenance) {
  Json inputs = Json::array();
  for (const InputFile& input : provenance.inputs) {
    inputs.push_back({{"role", input.role}, {"path", input.path}, {"hash", input.hash}});
  }
  return {{"version", kResultVersion},
          {"study", study},
          {"provenance",
           {{"assay_version", provenance.assay_version},
            {"cpu", provenance.cpu},
            {"isa", provenance.isa},
            {"threads", provenance.threads},
            {"seed", provenance.seed},
            {"options", provenance.options},
            {"inputs", inputs}}}};
}

Provenance read_result_header(const Json& result, std::string_view study) {
  Provenance provenance;
  read_result_fields([&] {
    if (const auto stored = result.at("study").get<std::string>(); stored != study) {
      refuse(R"(this is a result of "assay {}", not of "assay {}")", stored, study);
    }
    const Json& fields = result.at("provenance");
    fields.at("assay_version").get_to(provenance.assay_version);
    fields.at("cpu").get_to(provenance.cpu);
    fields.at("isa").get_to(provenance.isa);
    fields.at("threads").get_to(provenance.threads);
    fields.at("seed").get_to(provenance.seed);
    fields.at("options").get_to(provenance.options);
    for (const Json& input : fields.at("inputs")) {
      provenance.inputs.push_back({input.at("role"), input.at("path"), input.at("hash")});
    }
  });
  return provenance;
}

void read_result_fields(const std::function<void()>& read) {
  try {
    read();
  } catch (const Json::exception& error) {
    // The library's messages start with a code in brackets.
    const std::string_view message = error.what();
    refuse("the result is damaged: {}", message.substr(message.find("] ") + 2));
  }
}

std::string format_result(const Json& result) {
  return with_controls_escaped(result.dump(2, ' ', false, Json::error_handler_t::replace)) + '\n';
}

void save_result(const std::filesystem::path& path, const Json& result) {
  if (!names_trial_files(result)) return write_file(path, format_result(result));
  Json movable = result;
  relate_trial_files(movable, path);
  write_file(path, format_result(movable));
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

std::filesystem::path arrays_path(std::filesystem::path result) {
  return extension_of(result) == ".json" ? result.replace_extension(".npz") : result += ".npz";
}

}  // namespace assay
