#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "assay/formats/byte_stream.h"
#include "assay/tensor/layout.h"
#include "assay/tensor/tensor.h"

namespace assay {

/// Decodes NumPy's .npy format, in either byte order and either axis order, to a contiguous
/// tensor; float16 becomes float32. Throws InputError for damaged data or an element type that
/// Tensor lacks.
Tensor decode_npy(std::string_view bytes);

std::string encode_npy(const Tensor& tensor);

Tensor read_npy(const std::filesystem::path& path);

void write_npy(const std::filesystem::path& path, const Tensor& tensor);

/// What comes before the elements in NumPy's .npy format.
struct NpyHeader {
  std::string type_code;  ///< Such as "f4", without the byte order.
  bool is_big_endian = false;
  bool is_column_major = false;
  Shape shape{};
};

/// Takes the header off the stream, whose `size` is then that of the elements. Throws InputError.
NpyHeader take_npy_header(ByteStream& npy);

}  // namespace assay
