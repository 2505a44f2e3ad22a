#include "assay/formats/array_reader.h"

#include <bit>
#include <numeric>
#include <xtensor/xnpy.hpp>

#include "assay/formats/half.h"

// Only xtensor's header parser is used: its loader allocates what the header claims, and accepts
// a file that is cut short.

namespace assay {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kNpyMagic = "\x93NUMPY";
// NumPy itself refuses longer headers.
constexpr size_t kMaxNpyHeaderBytes = 10000;

DType dtype_from_code(const std::string& description) {
  for (const auto& entry : kDTypeNames.entries) {
    if (description.substr(1) == numpy_type_code(entry.first)) return entry.first;
  }
  refuse("the element type \"{}\" is not supported (convert it with astype)", description);
}

}  // namespace

std::string numpy_type_code(DType dtype) {
  return fmt::format("{}{}", kDTypeNames.name(dtype).front(), element_bytes(dtype));
}

ArrayReader::ArrayReader(ByteStream npy) : stream_(std::move(npy)) {
  const std::string header = take_header();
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
  is_big_endian_ = description.front() == '>';
  holds_halves_ = description.substr(1) == "f2";
  layout_ = Layout::in_order(holds_halves_ ? DType::UInt16 : dtype_from_code(description),
                             {extents.begin(), extents.end()}, order);
  if (std::cmp_less(stream_.size, layout_.bytes())) {
    refuse("the array is cut short: {} needs {} bytes, and {} are there", format_layout(layout_),
           layout_.bytes(), stream_.size);
  }
}

Tensor ArrayReader::next_row() {
  if (!whole_ && !layout_.is_contiguous()) whole_ = read_all();
  const int64_t index = rows_taken_++;
  if (whole_) return whole_->row(index).contiguous();
  Tensor row = take_tensor(Layout(layout_.dtype(), {shape().begin() + 1, shape().end()}));
  if (rows_taken_ == shape()[0]) take_the_rest();
  return row;
}

Tensor ArrayReader::read_all() {
  if (whole_) return whole_->contiguous();
  Tensor all = take_tensor(layout_);
  take_the_rest();
  return all;
}

void ArrayReader::take(std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  stream_.read(bytes);
  stream_.size -= bytes.size();
}

std::string ArrayReader::take_header() {
  const auto take_text = [&](uint64_t size) {
    if (size > stream_.size) refuse("the array's header is cut short");
    std::string text(size, '\0');
    take(std::as_writable_bytes(std::span(text)));
    return text;
  };
  if (stream_.size < kNpyMagic.size() || take_text(kNpyMagic.size()) != kNpyMagic) {
    refuse("this is not a NumPy array");
  }
  const bool is_first_version = take_text(2).front() == 1;
  const std::string field = take_text(is_first_version ? sizeof(uint16_t) : sizeof(uint32_t));
  uint32_t length = 0;
  field.copy(reinterpret_cast<char*>(&length), field.size());
  std::string header = take_text(std::min<size_t>(length, kMaxNpyHeaderBytes));
  if (length > kMaxNpyHeaderBytes || !header.starts_with('{') ||
      header.find("'shape': (") == std::string::npos) {
    refuse("the array's header is damaged");
  }
  return header;
}

Tensor ArrayReader::take_tensor(const Layout& layout) {
  Tensor tensor(layout);
  const std::span<std::byte> stored(tensor.raw(), layout.bytes());
  take(stored);
  if (is_big_endian_) {
    const int64_t width = element_bytes(layout.dtype());
    for (auto at = stored.begin(); at != stored.end(); at += width) std::reverse(at, at + width);
  }
  if (layout.dtype() == DType::Bool) {
    for (std::byte& flag : stored) flag = std::min(flag, std::byte{1});
  }
  return holds_halves_ ? widen_halves(tensor) : tensor.contiguous();
}

// An archive checks an entry only at its end.
void ArrayReader::take_the_rest() {
  std::array<std::byte, 4096> unused{};
  while (stream_.size > 0) take(std::span(unused).first(std::min(stream_.size, unused.size())));
}

}  // namespace assay
