// A result is stored as FILE.json. Its large arrays are in FILE.npz beside it, and the JSON has
// their hash.
#pragma once

#include <filesystem>
#include <string>

#include "experiments/schema/fields.h"

namespace assay {

/// Indented text. Bytes that are not UTF-8 become U+FFFD, and numbers that are not finite, null.
std::string format_result(const Json& result);

/// Stores the JSON alone. Throws as write_file() does.
void save_result(const std::filesystem::path& path, const Json& result);

/// Stores both files. A failure leaves any old pair as it was.
void save_result(const std::filesystem::path& path, const StoredResult& stored);

/// Throws an InputError that names the file unless it is JSON with a `study` and a `version`
/// that this build reads.
Json load_result(const std::filesystem::path& path);

/// The same, but a trial's inputs keep the paths that its experiment file gave them. Those are for
/// showing, and load_result()'s for opening.
Json load_result_to_show(const std::filesystem::path& path);

/// The same with no control character in its names, so that figures of it have none either.
Json load_printable_result(const std::filesystem::path& path);

/// load_result(), and its arrays. Without them it still opens, to be looked at.
StoredResult load_stored_result(const std::filesystem::path& path);

/// One study's result. Any error names the file.
template <class Result>
Result load_as(const std::filesystem::path& path) {
  const StoredResult stored = load_stored_result(path);
  return located_at(path.string(), [&] { return restore<Result>(stored); });
}

/// FILE.npz for FILE.json.
std::filesystem::path arrays_path(std::filesystem::path result);

/// The value of a result's field `arrays`. Empty if there are none.
std::optional<std::string> hash_of_arrays(const NamedTensors& arrays);

/// As require_writable(), and also throws InputError if the disk is too full for a typical result.
void require_room_for(const std::filesystem::path& file);

/// Throws InputError if saving arrays with a result at `path` would replace a file that holds
/// anything else, such as samples.
void require_place_for_arrays(const std::filesystem::path& path);

/// Lets `result` be saved over `path` though that has been read, if it holds a result of the same
/// study. The window's Save does so, as any editor's does with the document that it opened.
void unlist_result_of_same_study(const std::filesystem::path& path, const Json& result);

}  // namespace assay
