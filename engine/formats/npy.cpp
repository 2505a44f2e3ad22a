#include "engine/formats/npy.h"

#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cstring>
#include <numeric>
#include <set>

#include "assay/formats/array_reader.h"
#include "engine/formats/file.h"
#include "engine/formats/half.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
// NumPy itself refuses longer headers.
constexpr size_t kMaxNpyHeaderBytes = 10000;
// The elements start at a multiple of this.
constexpr size_t kNpyAlignment = 64;

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
// Writers other than NumPy differ in the order of the keys, the quotes, the spaces and the commas.
class NpyDictionaryParser {
 public:
  explicit NpyDictionaryParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string_view> missing{"descr", "fortran_order", "shape"};
    expect("{");
    for_each_item_until("}", [&] {
      const std::string_view key = quoted();
      if (missing.erase(key) == 0)
        refuse("the array's header is damaged: it has an extra {}", quote_excerpt(key));
      expect(":");
      if (key == "descr") {
        read_type(header);
      } else if (key == "shape") {
        expect("(");
        for_each_item_until(")", [&] { header.shape.push_back(extent()); });
      } else {
        header.is_column_major = accept("True");
        if (!header.is_column_major) expect("False");
      }
    });
    if (!missing.empty())
      refuse("the array's header is damaged: it has no \"{}\"", *missing.begin());
    return header;
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail();
  }

  [[noreturn]] void fail() const {
    refuse("the array's header is damaged at {}", quote_excerpt(rest_));
  }

  template <class Read>
  void for_each_item_until(std::string_view closing, const Read& read) {
    while (!accept(closing)) {
      read();
      if (!accept(",")) return expect(closing);
    }
  }

  std::string_view quoted() {
    const char quote = accept("'") ? '\'' : '"';
    if (quote == '"') expect("\"");
    const size_t end = rest_.find(quote);
    if (end == std::string_view::npos) fail();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  int64_t extent() {
    int64_t value = 0;
    const auto [stop, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) fail();
    rest_.remove_prefix(stop - rest_.data());
    accept("L");  // Python 2's long integers.
    return value;
  }

  void read_type(NpyHeader& header) {
    if (accept("[")) refuse("this is an array of records, not a plain array of numbers");
    const std::string_view description = quoted();
    header.is_big_endian = description.starts_with('>');
    header.type_code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
  }

  std::string_view rest_;
};

static_assert(std::endian::native == std::endian::little);

DType dtype_from_code(const std::string& code) {
  for (const auto& entry : kDTypeNames.entries) {
    if (code == numpy_type_code(entry.first)) return entry.first;
  }
  refuse("the element type {} is not supported (convert it with astype)", quote_excerpt(code));
}

// Of a little-endian, row-major array, in the first version of the format.
std::string encode_npy_header(DType dtype, const Shape& shape) {
  std::string dictionary =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  element_bytes(dtype) == 1 ? '|' : '<', numpy_type_code(dtype),
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  std::string header = std::string(kNpyMagic) + '\1' + '\0';
  const size_t unpadded = header.size() + sizeof(uint16_t) + dictionary.size() + 1;
  dictionary.append(kNpyAlignment - unpadded % kNpyAlignment, ' ').push_back('\n');
  const auto length = static_cast<uint16_t>(dictionary.size());
  return header.append(reinterpret_cast<const char*>(&length), sizeof length) + dictionary;
}

}  // namespace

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

NpyHeader take_npy_header(ByteStream& npy) {
  const auto take_text = [&](uint64_t size) {
    if (size > npy.size) refuse("the array's header is cut short");
    std::string text(size, '\0');
    if (size > 0) npy.read(std::as_writable_bytes(std::span(text)));
    npy.size -= size;
    return text;
  };
  if (npy.size < kNpyMagic.size() || take_text(kNpyMagic.size()) != kNpyMagic) {
    refuse("this is not a NumPy array");
  }
  const bool is_first_version = take_text(2).front() == 1;
  const std::string field = take_text(is_first_version ? sizeof(uint16_t) : sizeof(uint32_t));
  uint32_t length = 0;
  field.copy(reinterpret_cast<char*>(&length), field.size());
  if (length > kMaxNpyHeaderBytes)
    refuse("the array's header is damaged: it claims {} bytes", length);
  return NpyDictionaryParser(take_text(length)).parse();
}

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
