#include "assay/formats/tensor_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

namespace assay {

class TensorStore::File {
 public:
  File() {
    std::error_code error;
    folder_ = std::filesystem::temp_directory_path(error);
    if (error) fail(error.value());
    std::string name = folder_ / "assay-XXXXXX";
    descriptor_ = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor_ < 0) fail(errno);
    unlink(name.c_str());
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  // Moves the tensors' bytes with pread or pwrite, either of which may stop short.
  template <class Call>
  void transfer(Call call, std::vector<Tensor>& tensors, off_t offset) const {
    for (Tensor& tensor : tensors) {
      std::span<std::byte> left(tensor.raw(), tensor.layout().bytes());
      while (!left.empty()) {
        const ssize_t moved = call(descriptor_, left.data(), left.size(), offset);
        if (moved <= 0) fail(moved < 0 ? errno : EIO);
        left = left.subspan(moved);
        offset += moved;
      }
    }
  }

 private:
  [[noreturn]] void fail(int code) const {
    throw Error(fmt::format(
        "the temporary folder{}{} cannot hold the samples' data: {} (set TMPDIR)",
        folder_.empty() ? "" : " ", folder_.string(), std::generic_category().message(code)));
  }

  std::filesystem::path folder_;
  int descriptor_ = -1;
};

TensorStore::Fetch TensorStore::keep(std::vector<Tensor> tensors) {
  size_t bytes = 0;
  std::vector<Layout> layouts;
  layouts.reserve(tensors.size());
  for (Tensor& tensor : tensors) {
    const Layout& layout = layouts.emplace_back(tensor.dtype(), tensor.shape());
    tensor = tensor.contiguous().view(layout);
    bytes += layout.bytes();
  }
  std::unique_lock lock(mutex_);
  if (bytes <= room_bytes_) {
    room_bytes_ -= bytes;
    return [held = std::move(tensors)] { return held; };
  }
  if (!file_) file_ = std::make_shared<const File>();
  std::shared_ptr<const File> file = file_;
  const auto offset = static_cast<off_t>(file_bytes_);
  file_bytes_ += bytes;
  lock.unlock();
  file->transfer(pwrite, tensors, offset);
  return [file = std::move(file), offset, layouts = std::move(layouts)] {
    std::vector<Tensor> fetched(layouts.begin(), layouts.end());
    file->transfer(pread, fetched, offset);
    return fetched;
  };
}

}  // namespace assay
