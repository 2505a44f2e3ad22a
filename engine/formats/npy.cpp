#include "assay/formats/npy.h"

#include <cstring>

#include "assay/formats/array_reader.h"
#include "assay/formats/file.h"
#include "assay/formats/npy_header.h"

namespace assay {

Tensor decode_npy(std::string_view bytes) {
  const auto read = [&](std::span<std::byte> next) {
    std::memcpy(next.data(), bytes.data(), next.size());
    bytes.remove_prefix(next.size());
  };
  return ArrayReader(ByteStream{bytes.size(), read}).read_all();
}

std::string encode_npy(const Tensor& tensor) {
  const Tensor packed = tensor.contiguous();
  return encode_npy_header(tensor.dtype(), tensor.shape()).append(packed.bytes());
}

Tensor read_npy(const std::filesystem::path& path) {
  return located_at(path.string(), [&] { return ArrayReader(stream_file(path)).read_all(); });
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  write_file(path, encode_npy(tensor));
}

}  // namespace assay
