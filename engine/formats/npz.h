#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "assay/tensor/tensor.h"

namespace assay {

using NamedTensors = std::map<std::string, Tensor>;

/// Decodes an archive made by NumPy's savez or savez_compressed. Throws an InputError that names
/// the array at fault.
NamedTensors decode_npz(std::string_view bytes);

NamedTensors read_npz(const std::filesystem::path& path);

enum class Compression { Stored, Deflate };

void write_npz(const std::filesystem::path& path, const NamedTensors& arrays,
               Compression compression = Compression::Stored);

}  // namespace assay
