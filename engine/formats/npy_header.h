#pragma once

#include <string>

#include "assay/formats/byte_stream.h"
#include "assay/tensor/layout.h"

namespace assay {

/// What comes before the elements in NumPy's .npy format.
struct NpyHeader {
  std::string type_code;  ///< Such as "f4", without the byte order.
  bool is_big_endian = false;
  bool is_column_major = false;
  Shape shape{};
};

/// Takes the header off the stream, whose `size` is then that of the elements. Throws InputError.
NpyHeader take_npy_header(ByteStream& npy);

/// Of a little-endian, row-major array, in the first version of the format.
std::string encode_npy_header(DType dtype, const Shape& shape);

}  // namespace assay
