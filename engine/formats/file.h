#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "assay/formats/byte_stream.h"

namespace assay {

/// Larger files are refused before they are read.
inline constexpr uintmax_t kMaxFileBytes = uintmax_t{1} << 33;

/// What a format can hold, where that is less than kMaxFileBytes.
struct SizeLimit {
  uintmax_t bytes = kMaxFileBytes;
  std::string_view refusal{};
};

/// A file's bytes. Throws an InputError that names the file and says what is wrong: missing,
/// a folder, empty, too large, or only a Git LFS pointer to the real file. One past the `limit` is
/// refused by its size, with no wait for its bytes.
std::string read_file(const std::filesystem::path& path, const SizeLimit& limit = {});

/// The same for a file that is not an input, and so stays free to be replaced.
std::string read_output_file(const std::filesystem::path& path);

/// Replaces a file in one step, so that a failure leaves the old one whole and no partial one.
/// Throws InputError, or OutputIsInput for a file that has been read (see input_guard.h).
void write_file(const std::filesystem::path& path, std::string_view bytes);

struct FileContents {
  std::filesystem::path path;
  std::string_view bytes;
};

/// The same for files that belong together: none is replaced until all have been written.
void write_files(const std::vector<FileContents>& files);

/// Throws the InputError that write_file() would, so that a long job can fail before it starts.
void require_writable(const std::filesystem::path& path);

/// Makes a write past `ulimit -f` fail as any other does, where the system would end the process
/// with no message. It holds for the whole process, so it is for main() to call.
void survive_file_size_limit();

/// "xxh3:" and the 128-bit XXH3 hash in hexadecimal.
std::string content_hash(std::string_view bytes);

/// The same, piece by piece.
std::string stream_hash(const ByteStream& stream);

/// The same for a file. Throws as read_file() does.
std::string file_hash(const std::filesystem::path& path);

/// The extension with its dot, in lower case.
std::string extension_of(const std::filesystem::path& path);

}  // namespace assay
