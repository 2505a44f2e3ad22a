#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "assay/tensor/tensor.h"

namespace assay {

/// Decodes NumPy's .npy format, in either byte order and either axis order, to a contiguous
/// tensor; float16 becomes float32. Throws InputError for damaged data or an element type that
/// Tensor lacks.
Tensor decode_npy(std::string_view bytes);

std::string encode_npy(const Tensor& tensor);

Tensor read_npy(const std::filesystem::path& path);

void write_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace assay
