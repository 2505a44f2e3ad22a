#include "assay/formats/npy.h"

#include <bit>
#include <cstring>
#include <numeric>
#include <sstream>
#include <xtensor/xnpy.hpp>

#include "assay/formats/file.h"
#include "assay/formats/half.h"

// Only xtensor's header parser is used: its loader allocates what the header claims, and accepts
// a file that is cut short.

namespace assay {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kNpyMagic = "\x93NUMPY";
// NumPy itself refuses longer headers.
constexpr size_t kMaxNpyHeaderBytes = 10000;

// Such as "f4": the type's code without its byte order.
std::string type_code(DType dtype) {
  const char kind = kDTypeNames.name(dtype).front();
  return fmt::format("{}{}", kind, element_bytes(dtype));
}

DType dtype_from_code(const std::string& description) {
  for (const auto& entry : kDTypeNames.entries) {
    if (description.substr(1) == type_code(entry.first)) return entry.first;
  }
  refuse("the element type \"{}\" is not supported (convert it with astype)", description);
}

// Removes the header from the front of `bytes`, and returns its text.
std::string take_header(std::string_view& bytes) {
  if (!bytes.starts_with(kNpyMagic)) refuse("this is not a NumPy array");
  const size_t length_start = kNpyMagic.size() + 2;
  if (bytes.size() < length_start + sizeof(uint32_t)) refuse("the array's header is cut short");
  const size_t length_bytes = bytes[kNpyMagic.size()] == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
  uint32_t length = 0;
  std::memcpy(&length, bytes.data() + length_start, length_bytes);
  bytes.remove_prefix(length_start + length_bytes);
  if (length > bytes.size()) refuse("the array's header is cut short");
  std::string header(bytes.substr(0, std::min<size_t>(length, kMaxNpyHeaderBytes)));
  if (!header.starts_with('{') || header.find("'shape': (") == std::string::npos) {
    refuse("the array's header is damaged");
  }
  bytes.remove_prefix(length);
  return header;
}

}  // namespace

Tensor decode_npy(std::string_view bytes) {
  const std::string header = take_header(bytes);
  std::string description;
  bool column_major = false;
  std::vector<size_t> extents;
  try {
    xt::detail::parse_header(header, description, &column_major, extents);
  } catch (const std::runtime_error&) {
    refuse("this is not a plain array of numbers: its header is {}",
           header.substr(0, header.find_last_not_of(" \n") + 1).substr(0, 120));
  }
  std::vector<int> order(extents.size());
  std::iota(order.begin(), order.end(), 0);
  if (column_major) std::ranges::reverse(order);
  const bool halves = description.substr(1) == "f2";
  const Layout layout = Layout::in_order(halves ? DType::UInt16 : dtype_from_code(description),
                                         {extents.begin(), extents.end()}, order);
  if (std::ssize(bytes) < layout.bytes()) {
    refuse("the array is cut short: {} needs {} bytes, and {} are there", format_layout(layout),
           layout.bytes(), bytes.size());
  }

  Tensor tensor(layout);
  const std::span<std::byte> stored(tensor.raw(), layout.bytes());
  std::memcpy(stored.data(), bytes.data(), stored.size());
  if (description.front() == '>') {
    const int64_t width = element_bytes(layout.dtype());
    for (auto at = stored.begin(); at != stored.end(); at += width) std::reverse(at, at + width);
  }
  if (layout.dtype() == DType::Bool) {
    for (std::byte& flag : stored) flag = std::min(flag, std::byte{1});
  }
  return halves ? widen_halves(tensor) : tensor.contiguous();
}

std::string encode_npy(const Tensor& tensor) {
  std::ostringstream header;
  const char byte_order = element_bytes(tensor.dtype()) == 1 ? '|' : '<';
  xt::detail::write_header(header, byte_order + type_code(tensor.dtype()), false, tensor.shape());
  const Tensor packed = tensor.contiguous();
  return header.str().append(reinterpret_cast<const char*>(packed.raw()), packed.layout().bytes());
}

Tensor read_npy(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  return located_at(path.string(), [&] { return decode_npy(bytes); });
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  write_file(path, encode_npy(tensor));
}

}  // namespace assay
