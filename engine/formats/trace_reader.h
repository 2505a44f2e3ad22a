#pragma once

#include <optional>

#include "assay/formats/byte_stream.h"
#include "engine/formats/trace.h"

namespace assay {

/// Reads a trace a block at a time, so that the first requests of a long one come at once and
/// memory stays flat. It gives what read_trace() would, and throws as that does, though only on
/// reaching the fault.
class TraceReader {
 public:
  /// With no `axes`, it also does require_evident_axes() on the first block.
  TraceReader(std::filesystem::path path, std::vector<std::string> axes);

  const std::vector<std::string>& columns() const { return block_.columns; }
  const std::vector<std::string>& notes() const { return block_.notes; }
  /// Of the file, from 0 to 1.
  double share_read() const;

  /// Empty after the last request. It lasts until the next call.
  std::span<const int64_t> next();

 private:
  std::string read_lines(size_t bytes);
  void read_block();
  void read_whole();

  std::filesystem::path path_;
  std::vector<std::string> axes_;
  std::optional<ByteStream> file_;  // Empty once `block_` has all that is left.
  uint64_t bytes_read_ = 0;
  std::string part_line_;
  std::string opening_;  // The header and the first requests, which say how to read any block.
  size_t opening_requests_ = 0;
  Trace block_;
  size_t next_in_block_ = 0;
  size_t requests_given_ = 0;
};

}  // namespace assay
