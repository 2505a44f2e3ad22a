#pragma once

#include <filesystem>
#include <optional>

#include "assay/formats/npz.h"
#include "experiments/studies/result_file.h"

// A result's large arrays are stored in FILE.npz, beside FILE.json. The JSON has their hash.

namespace assay {

/// The value of a result's field `arrays`: a hash, or null if there are none.
Json arrays_field(const NamedTensors& arrays);

/// Throws InputError if saving arrays with a result at `path` would replace a file that holds
/// anything else, such as samples.
void require_place_for_arrays(const std::filesystem::path& path);

/// Stores both files. A failure leaves any old pair as it was.
void save_result(const std::filesystem::path& path, const Json& result, NamedTensors arrays);

/// Lets `result` be saved over `path` though that has been read, if it holds a result of the same
/// study. The window's Save does so, as any editor's does with the document that it opened.
void unlist_result_of_same_study(const std::filesystem::path& path, const Json& result);

/// The arrays of the result that was loaded from `path`. Throws InputError if they are missing, or
/// are not its own.
NamedTensors load_arrays(const std::filesystem::path& path, const Json& result);

}  // namespace assay
