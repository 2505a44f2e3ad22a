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

/// Opens a file, and lists it as an input (see input_guard.h). Throws an InputError that says what
/// is wrong, but does not name the file: missing, a folder, empty, too large, or only a Git LFS
/// pointer to the real file.
ByteStream stream_file(const std::filesystem::path& path);

/// The same for a file that is not an input: one about to be replaced, or just written.
ByteStream stream_output_file(const std::filesystem::path& path);

}  // namespace assay
