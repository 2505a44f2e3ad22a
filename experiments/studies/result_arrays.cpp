#include "experiments/studies/result_arrays.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "assay/formats/file.h"
#include "assay/formats/input_guard.h"

namespace assay {
namespace {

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

}  // namespace

Json arrays_field(const NamedTensors& arrays) {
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

void require_place_for_arrays(const std::filesystem::path& path) {
  const std::filesystem::path beside = arrays_path(path);
  std::error_code ignored;
  if (!exists(beside, ignored) || holds_result_arrays(beside)) return announce_output(beside);
  refuse("{}: its arrays would replace {}, which is no result's: choose another name",
         path.string(), beside.string());
}

void save_result(const std::filesystem::path& path, const Json& result, NamedTensors arrays) {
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
  if (arrays_field(arrays) != result["arrays"]) {
    refuse("{} is not the file that was saved with it", beside.string());
  }
  return arrays;
}

}  // namespace assay
