#include "assay/formats/byte_stream.h"

#include <cerrno>
#include <fstream>
#include <memory>

#include "assay/core/error.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"

namespace assay {

ByteStream stream_file(const std::filesystem::path& path) {
  list_input(path);
  return stream_output_file(path);
}

ByteStream stream_output_file(const std::filesystem::path& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) refuse("cannot be read: {}", error.message());
  if (size == 0) refuse("the file is empty");
  if (size > kMaxFileBytes) refuse("the file is past the limit of {} GiB", kMaxFileBytes >> 30);
  const auto file = std::make_shared<std::ifstream>(path, std::ios::binary);
  const auto read = [file](std::span<std::byte> bytes) {
    if (file->read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) return;
    refuse("cannot be read: {}",
           file->eof() ? "it has shrunk" : std::generic_category().message(errno));
  };
  constexpr std::string_view kLfsStart = "version https://git-lfs.";
  std::string start(std::min(size, kLfsStart.size()), '\0');
  read(std::as_writable_bytes(std::span(start)));
  if (start == kLfsStart) {
    refuse("this is a Git LFS pointer, not the file itself (run \"git lfs pull\")");
  }
  file->seekg(0);
  return {size, read};
}

}  // namespace assay
