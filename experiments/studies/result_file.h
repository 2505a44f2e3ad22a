#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "experiments/studies/provenance.h"

namespace assay {

using Json = nlohmann::ordered_json;

/// Of the JSON that every study writes. Fields may be added without changing it.
inline constexpr int kResultVersion = 1;

/// The fields that every result starts with: `version`, `study` and `provenance`.
Json result_header(std::string_view study, const Provenance& provenance);

/// The reverse. Throws InputError if `result` is from another study.
Provenance read_result_header(const Json& result, std::string_view study);

/// Runs code that reads a result's fields, and turns a missing or mistyped one into an InputError.
void read_result_fields(const std::function<void()>& read);

/// Indented text. Bytes that are not UTF-8 become U+FFFD, and numbers that are not finite, null.
std::string format_result(const Json& result);

/// Throws as write_file() does.
void save_result(const std::filesystem::path& path, const Json& result);

/// Throws an InputError that names the file unless it is JSON with a `study` and a `version`
/// that this build reads.
Json load_result(const std::filesystem::path& path);

/// The same, but a trial's inputs keep the paths that its experiment file gave them. Those are for
/// showing, and load_result()'s for opening.
Json load_result_to_show(const std::filesystem::path& path);

/// FILE.npz for FILE.json: see result_arrays.h.
std::filesystem::path arrays_path(std::filesystem::path result);

}  // namespace assay
