#include "engine/formats/trace_reader.h"

#include <algorithm>
#include <utility>

#include "assay/core/error.h"
#include "engine/formats/trace_columns.h"

namespace assay {
namespace {

// A block takes some tens of milliseconds to read, and the opening is read again with each.
constexpr size_t kOpeningBytes = 16 << 10;
constexpr size_t kBlockBytes = 128 << 10;

}  // namespace

TraceReader::TraceReader(std::filesystem::path path, std::vector<std::string> axes)
    : path_(std::move(path)), axes_(std::move(axes)) {
  std::error_code ignored;
  if (is_regular_file(path_, ignored) && file_size(path_, ignored) > kBlockBytes) {
    file_ = located_at(path_.string(), [&] { return stream_file(path_); });
    opening_ = read_lines(kOpeningBytes);
    read_block();
    opening_requests_ = block_.requests();
  } else {
    read_whole();
  }
  if (axes_.empty()) located_at(path_.string(), [&] { require_evident_axes(block_); });
}

double TraceReader::share_read() const {
  return file_ ? static_cast<double>(bytes_read_) / static_cast<double>(file_->size)
               : static_cast<double>(requests_given_) / static_cast<double>(block_.requests());
}

std::span<const int64_t> TraceReader::next() {
  while (next_in_block_ >= block_.requests()) {
    if (!file_ || bytes_read_ == file_->size) return {};
    read_block();
  }
  ++requests_given_;
  return block_.row(next_in_block_++);
}

std::string TraceReader::read_lines(size_t bytes) {
  std::string text = std::exchange(part_line_, {});
  const size_t count = std::min<uint64_t>(bytes, file_->size - bytes_read_);
  text.resize(text.size() + count);
  located_at(path_.string(),
             [&] { file_->read(std::as_writable_bytes(std::span(text).last(count))); });
  bytes_read_ += count;
  if (bytes_read_ == file_->size) return text;
  const size_t end = text.find_last_of("\r\n") + 1;
  part_line_ = text.substr(end);
  text.resize(end);
  return text;
}

// A block that fails, or reads unlike the opening, may only have been cut inside quotes. The whole
// file settles that, and gives any fault its right line.
void TraceReader::read_block() {
  const bool is_first = block_.columns.empty();
  try {
    Trace block = parse_trace(is_first ? opening_ : opening_ + read_lines(kBlockBytes), axes_);
    if (!is_first && (block.columns != block_.columns || block.notes != block_.notes))
      return read_whole();
    block_ = std::move(block);
    next_in_block_ = opening_requests_;
  } catch (const InputError&) {
    read_whole();
  }
}

void TraceReader::read_whole() {
  Trace whole = read_trace(path_, axes_);
  if (requests_given_ > 0 && whole.columns != block_.columns) {
    refuse("{}: its first rows do not show which columns are sizes: name them with --axes",
           path_.string());
  }
  block_ = std::move(whole);
  next_in_block_ = requests_given_;
  file_.reset();
}

}  // namespace assay
