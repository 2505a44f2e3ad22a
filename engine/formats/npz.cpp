#include "assay/formats/npz.h"

#include <zip.h>

#include <deque>
#include <memory>

#include "engine/formats/file.h"
#include "engine/formats/npy.h"

namespace assay {
namespace {

constexpr std::string_view kEntrySuffix = ".npy";
// Deflate cannot shrink data by more than this, so a larger claim is a lie.
constexpr uint64_t kMaxDeflateRatio = 1040;

using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

// An entry must be closed before its archive.
struct OpenEntry {
  std::shared_ptr<zip_t> archive;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file;
  uint64_t bytes_left;
};

ZipSource source_over(std::string_view bytes) {
  return {zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free};
}

// Null if the source holds no archive. The caller keeps its own reference to the source.
ZipArchive open_archive(const ZipSource& source, int flags) {
  ZipArchive archive(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  if (archive) zip_source_keep(source.get());
  return archive;
}

ByteStream stream_entry(const std::shared_ptr<zip_t>& archive, const zip_stat_t& entry,
                        uint64_t archive_bytes) {
  if (entry.size > kMaxFileBytes || entry.size / kMaxDeflateRatio > archive_bytes) {
    refuse("it claims {} bytes, which is more than the archive can hold or Assay reads",
           entry.size);
  }
  const auto open = std::make_shared<OpenEntry>(
      OpenEntry{archive, {zip_fopen_index(archive.get(), entry.index, 0), zip_fclose}, entry.size});
  if (!open->file) refuse("it cannot be unpacked: {}", zip_strerror(archive.get()));
  const auto read = [open](std::span<std::byte> bytes) {
    open->bytes_left -= bytes.size();
    // The checksum is verified on reading past the end.
    char past_end = 0;
    if (zip_fread(open->file.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
        (open->bytes_left == 0 && zip_fread(open->file.get(), &past_end, 1) != 0)) {
      refuse("its data is damaged");
    }
  };
  return {entry.size, read};
}

template <class Visitor>
void for_each_array(const ZipSource& source, uint64_t archive_bytes, const NameFilter& wanted,
                    const Visitor& visit) {
  const std::shared_ptr<zip_t> archive = open_archive(source, ZIP_RDONLY);
  if (!archive) refuse("this is not an .npz archive, or it is cut short");
  zip_stat_t entry;
  for (zip_uint64_t index = 0; zip_stat_index(archive.get(), index, 0, &entry) == 0; ++index) {
    std::string name = entry.name;
    if (name.ends_with(kEntrySuffix)) name.resize(name.size() - kEntrySuffix.size());
    if (wanted && !wanted(name)) continue;
    located_at(fmt::format("\"{}\"", name),
               [&] { visit(name, stream_entry(archive, entry, archive_bytes)); });
  }
}

std::string encode_npz(const NamedTensors& arrays, Compression compression) {
  const ZipSource buffer = source_over({});
  ZipArchive archive = open_archive(buffer, ZIP_TRUNCATE);
  const auto check = [&](bool succeeded) {
    if (!succeeded) throw Error(fmt::format("packing failed: {}", zip_strerror(archive.get())));
  };
  std::deque<std::string> encoded;
  for (const auto& [name, tensor] : arrays) {
    ZipSource source = source_over(encoded.emplace_back(encode_npy(tensor)));
    const zip_int64_t index =
        zip_file_add(archive.get(), (name + std::string(kEntrySuffix)).c_str(), source.get(), 0);
    check(index >= 0);
    zip_source_keep(source.get());
    const int method = compression == Compression::Deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
    check(zip_set_file_compression(archive.get(), index, method, 0) == 0);
    // Files are known by their hashes, so the same arrays must give the same bytes at any time.
    constexpr zip_uint16_t kFirstDosDate = (1 << 5) | 1;  // 1 January 1980.
    check(zip_file_set_dostime(archive.get(), index, 0, kFirstDosDate, 0) == 0);
  }
  check(zip_close(archive.get()) == 0);
  std::ignore = archive.release();  // Closing freed it.

  zip_stat_t packed;
  if (zip_source_stat(buffer.get(), &packed) != 0 || zip_source_open(buffer.get()) != 0) {
    throw Error("an .npz file needs at least one array");
  }
  std::string bytes(packed.size, '\0');
  zip_source_read(buffer.get(), bytes.data(), bytes.size());
  zip_source_close(buffer.get());
  return bytes;
}

}  // namespace

NamedTensors decode_npz(std::string_view bytes, const NameFilter& wanted) {
  NamedTensors arrays;
  for_each_array(source_over(bytes), bytes.size(), wanted,
                 [&](const std::string& name, ByteStream npy) {
                   arrays[name] = ArrayReader(std::move(npy)).read_all();
                 });
  return arrays;
}

std::optional<std::string> find_npz_text(std::string_view archive, std::string_view name) {
  constexpr uint64_t kMostTextBytes = 256;
  std::optional<std::string> text;
  const auto read = [&](const std::string& /*name*/, ByteStream npy) {
    const NpyHeader header = take_npy_header(npy);
    const bool is_text = header.type_code.starts_with('S') || header.type_code.starts_with('U');
    if (!is_text || !header.shape.empty() || npy.size == 0 || npy.size > kMostTextBytes) return;
    npy.read(std::as_writable_bytes(std::span(text.emplace(npy.size, '\0'))));
    // NumPy pads with zeros, and they are also the upper bytes of ASCII in its UTF-32.
    std::erase(*text, '\0');
  };
  for_each_array(
      source_over(archive), archive.size(), [&](const std::string& each) { return each == name; },
      read);
  return text;
}

ArrayReaders open_npz(const std::filesystem::path& path, const NameFilter& wanted) {
  const uint64_t size = stream_file(path).size;
  ArrayReaders arrays;
  for_each_array({zip_source_file_create(path.c_str(), 0, 0, nullptr), zip_source_free}, size,
                 wanted, [&](const std::string& name, ByteStream npy) {
                   arrays.insert_or_assign(name, ArrayReader(std::move(npy)));
                 });
  return arrays;
}

NamedTensors read_npz(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  return located_at(path.string(), [&] { return decode_npz(bytes); });
}

void write_npz(const std::filesystem::path& path, const NamedTensors& arrays,
               Compression compression) {
  write_file(path, encode_npz(arrays, compression));
}

}  // namespace assay
