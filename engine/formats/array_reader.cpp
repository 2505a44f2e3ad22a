#include "assay/formats/array_reader.h"

#include <bit>
#include <numeric>

#include "engine/formats/half.h"
#include "engine/formats/npy.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

static_assert(std::endian::native == std::endian::little);

DType dtype_from_code(const std::string& code) {
  for (const auto& entry : kDTypeNames.entries) {
    if (code == numpy_type_code(entry.first)) return entry.first;
  }
  refuse("the element type {} is not supported (convert it with astype)", quote_excerpt(code));
}

}  // namespace

std::string numpy_type_code(DType dtype) {
  return fmt::format("{}{}", kDTypeNames.name(dtype).front(), element_bytes(dtype));
}

ArrayReader::ArrayReader(ByteStream npy) : stream_(std::move(npy)) {
  const NpyHeader header = take_npy_header(stream_);
  std::vector<int> order(header.shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (header.is_column_major) std::ranges::reverse(order);
  is_big_endian_ = header.is_big_endian;
  holds_halves_ = header.type_code == "f2";
  layout_ = Layout::in_order(holds_halves_ ? DType::UInt16 : dtype_from_code(header.type_code),
                             header.shape, order);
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
