#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

namespace assay {

/// Bytes that are read once, in order.
struct ByteStream {
  uint64_t size = 0;
  /// Fills the span with the next ones, which must be there. Throws InputError.
  std::function<void(std::span<std::byte>)> read;
};

/// Throws an InputError that says what is wrong, but does not name the file: missing, a folder,
/// empty, too large, or only a Git LFS pointer to the real file.
ByteStream stream_file(const std::filesystem::path& path);

}  // namespace assay
