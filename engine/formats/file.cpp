#include "engine/formats/file.h"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <list>
#include <memory>
#include <random>
#include <vector>

#include "assay/core/error.h"
#include "assay/formats/byte_stream.h"
#include "engine/core/resource_limits.h"
#include "engine/formats/input_guard.h"
#include "engine/formats/table_words.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

std::string last_os_error() { return std::generic_category().message(errno); }

// A hidden file beside its destination, removed unless it is moved there.
class DraftFile {
 public:
  explicit DraftFile(const fs::path& destination) : destination_(destination) {
    std::error_code ignored;
    const fs::file_status status = fs::status(destination, ignored);
    if (fs::exists(status) && !fs::is_regular_file(status)) fail("it is not a regular file");
    // Writing through a link must replace its target, not the link.
    target_ = fs::exists(status) ? fs::canonical(destination) : destination;
    path_ = target_.parent_path() / fmt::format(".assay-{:08x}.tmp", std::random_device()());
    file_.reset(std::fopen(path_.c_str(), "wbx"));
    if (!file_) fail(last_os_error());
    if (fs::exists(status)) fs::permissions(path_, status.permissions(), ignored);
  }
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile() { std::remove(path_.c_str()); }

  void write(std::string_view bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
        std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0) {
      fail(errno == EFBIG ? "it is larger than `ulimit -f` or the file system allows"
                          : last_os_error());
    }
  }

  void commit() {
    if (std::rename(path_.c_str(), target_.c_str()) != 0) fail(last_os_error());
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    refuse("{}: cannot be written: {}", destination_.string(), cause);
  }

  fs::path destination_;
  fs::path target_;
  fs::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

std::string hash_text(const XXH128_hash_t& hash) {
  return fmt::format("xxh3:{:016x}{:016x}", hash.high64, hash.low64);
}

std::string all_bytes_of(const ByteStream& file) {
  // The system would grant the memory, and end the process while it was being filled.
  if (file.size > usable_memory_bytes()) {
    refuse("the file has {} MiB, and there are only {} MiB of memory", file.size >> 20,
           usable_memory_bytes() >> 20);
  }
  std::string bytes(file.size, '\0');
  file.read(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace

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
    refuse("cannot be read: {}", file->eof() ? "it has shrunk" : last_os_error());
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

std::string read_file(const fs::path& path, const SizeLimit& limit) {
  return located_at(path.string(), [&] {
    const ByteStream file = stream_file(path);
    if (file.size > limit.bytes) refuse("{}", limit.refusal);
    return all_bytes_of(file);
  });
}

std::string read_output_file(const fs::path& path) {
  return located_at(path.string(), [&] { return all_bytes_of(stream_output_file(path)); });
}

void write_file(const fs::path& path, std::string_view bytes) { write_files({{path, bytes}}); }

void write_files(const std::vector<FileContents>& files) {
  for (const FileContents& file : files) claim_output(file.path);
  std::list<DraftFile> drafts;
  for (const FileContents& file : files) drafts.emplace_back(file.path).write(file.bytes);
  for (DraftFile& draft : drafts) draft.commit();
}

void require_writable(const fs::path& path) { const DraftFile trial(path); }

void survive_file_size_limit() { std::signal(SIGXFSZ, SIG_IGN); }

std::string content_hash(std::string_view bytes) {
  return hash_text(XXH3_128bits(bytes.data(), bytes.size()));
}

std::string stream_hash(const ByteStream& stream) {
  // A piece is still in the second-level cache when it is hashed.
  constexpr uint64_t kPieceBytes = 1 << 18;
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::vector<std::byte> piece;
  for (uint64_t left = stream.size; left > 0; left -= piece.size()) {
    piece.resize(std::min(left, kPieceBytes));
    stream.read(piece);
    XXH3_128bits_update(state.get(), piece.data(), piece.size());
  }
  return hash_text(XXH3_128bits_digest(state.get()));
}

std::string file_hash(const fs::path& path) {
  return located_at(path.string(), [&] { return stream_hash(stream_file(path)); });
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

}  // namespace assay
