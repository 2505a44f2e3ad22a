#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "assay/formats/byte_stream.h"
#include "assay/tensor/tensor.h"

namespace assay {

/// Goes through an array once along its first axis, so that it need never be held whole.
class ArrayReader {
 public:
  /// Reads the header of NumPy's .npy format, in either byte order and either axis order; float16
  /// becomes float32. Throws InputError for damaged data or an element type that Tensor lacks.
  explicit ArrayReader(ByteStream npy);
  /// For an array that is in memory already.
  explicit ArrayReader(Tensor array) : layout_(array.layout()), whole_(std::move(array)) {}

  const Shape& shape() const { return layout_.shape(); }

  /// Like `array[i]` for each i in turn. A column-major array is read whole, as its rows are
  /// interleaved.
  Tensor next_row();
  /// All of it, if no row has been taken.
  Tensor read_all();

 private:
  void take(std::span<std::byte> bytes);
  Tensor take_tensor(const Layout& layout);
  void take_the_rest();

  ByteStream stream_;
  Layout layout_{DType::Float32, {}};  // As stored.
  bool is_big_endian_ = false;
  bool holds_halves_ = false;
  std::optional<Tensor> whole_;
  int64_t rows_taken_ = 0;
};

using ArrayReaders = std::map<std::string, ArrayReader>;

/// Such as "f4": NumPy's code for a type, without its byte order.
std::string numpy_type_code(DType dtype);

}  // namespace assay
