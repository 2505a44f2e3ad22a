#include "gui/workspace/zip_archive.h"

#include <zip.h>

#include <algorithm>

#include "assay/core/error.h"
#include "engine/core/resource_limits.h"
#include "experiments/document/format.h"

namespace assay::gui {
namespace {

// Results deflate some 10 to 30 times, and a file made to fill the memory about 1,000 times.
constexpr uint64_t kMostInflation = 100;
constexpr uint64_t kAlwaysAllowedBytes = uint64_t{64} << 20;
constexpr int kQuickestDeflate = 1;  // A copy for recovery is packed while the user works.

using ZipBuffer = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

ZipBuffer bufferOver(std::string_view bytes) {
  return {zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free};
}

}  // namespace

std::string zipOf(const std::vector<ZipEntry>& entries) {
  const ZipBuffer packed = bufferOver({});
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open_from_source(packed.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    throw Error(
        fmt::format("packing failed: {}", archive ? zip_strerror(archive.get()) : "memory"));
  };
  check(archive != nullptr);
  zip_source_keep(packed.get());  // The archive has taken one share in it.
  for (const ZipEntry& entry : entries) {
    ZipBuffer source = bufferOver(entry.bytes);
    const zip_int64_t index = zip_file_add(archive.get(), entry.name.c_str(), source.get(), 0);
    check(index >= 0);
    std::ignore = source.release();  // The archive owns it now.
    check(zip_set_file_compression(archive.get(), index,
                                   entry.deflated ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                   entry.deflated ? kQuickestDeflate : 0) == 0);
  }
  check(zip_close(archive.get()) == 0);
  std::ignore = archive.release();  // Closing freed it.

  zip_stat_t about;
  check(zip_source_stat(packed.get(), &about) == 0 && zip_source_open(packed.get()) == 0);
  std::string bytes(about.size, '\0');
  check(zip_source_read(packed.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  zip_source_close(packed.get());
  return bytes;
}

ZipReader::ZipReader(const std::filesystem::path& path) : archive_(nullptr, zip_discard) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) refuse("cannot be read: {}", error.message());
  bytesLeft_ = std::max(kAlwaysAllowedBytes, kMostInflation * size);
  int code = 0;
  archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
  if (code == ZIP_ER_OPEN) refuse("cannot be read: check its permissions");
  if (!archive_) refuse("it is not a zip archive, or has been cut short");
}

std::optional<std::string> ZipReader::read(const std::string& name, uint64_t mostBytes) {
  zip_stat_t about;
  if (zip_stat(archive_.get(), name.c_str(), 0, &about) != 0) return std::nullopt;
  const auto limit = std::min<uint64_t>({mostBytes, bytesLeft_, usable_memory_bytes()});
  if (about.size > limit) {
    refuse("{} would unpack to more than {}", name, format_bytes(static_cast<int64_t>(limit)));
  }
  bytesLeft_ -= about.size;
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive_.get(), about.index, 0), zip_fclose);
  if (!file) refuse("{} cannot be unpacked: {}", name, zip_strerror(archive_.get()));
  std::string bytes(about.size, '\0');
  char pastEnd = 0;  // The checksum is compared only on reading past the end.
  if (zip_fread(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      zip_fread(file.get(), &pastEnd, 1) != 0) {
    refuse("{} is damaged", name);
  }
  return bytes;
}

}  // namespace assay::gui
