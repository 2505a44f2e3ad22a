#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "assay/formats/array_reader.h"

namespace assay {

using NamedTensors = std::map<std::string, Tensor>;

/// Is asked about each array of an archive. Those that it turns down are not unpacked.
using NameFilter = std::function<bool(const std::string& name)>;

/// Decodes an archive made by NumPy's savez or savez_compressed. Throws an InputError that names
/// the array at fault.
NamedTensors decode_npz(std::string_view bytes, const NameFilter& wanted = {});

NamedTensors read_npz(const std::filesystem::path& path);

/// Reads only the arrays' headers. One thread at a time may use the readers. Errors do not name the
/// file.
ArrayReaders open_npz(const std::filesystem::path& path, const NameFilter& wanted);

enum class Compression { Stored, Deflate };

void write_npz(const std::filesystem::path& path, const NamedTensors& arrays,
               Compression compression = Compression::Stored);

/// The text that an .npz archive stores as `name`, if that is one short ASCII string. Throws an
/// InputError for a damaged archive.
std::optional<std::string> find_npz_text(std::string_view archive, std::string_view name);

}  // namespace assay
