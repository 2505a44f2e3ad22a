#include "assay/formats/tensor_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace assay {

class TensorStore::File {
 public:
  File() {
    const char* chosen = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): Assay sets none.
    if (chosen != nullptr && *chosen != '\0') folder_ = chosen;
    std::string name = folder_ / "assay-XXXXXX";
    descriptor_ = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor_ < 0) fail(errno);
    unlink(name.c_str());
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  // Moves bytes with pread or pwrite, either of which may stop short.
  template <class Call>
  void transfer(Call call, std::span<std::byte> bytes, size_t offset) const {
    while (!bytes.empty()) {
      const ssize_t moved =
          call(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (moved <= 0) fail(moved < 0 ? errno : EIO);
      bytes = bytes.subspan(moved);
      offset += moved;
    }
  }

 private:
  [[noreturn]] void fail(int code) const {
    throw Error(
        fmt::format("{}: a temporary file cannot be written: {} (TMPDIR chooses the folder)",
                    folder_.string(), std::generic_category().message(code)));
  }

  std::filesystem::path folder_ = P_tmpdir;
  int descriptor_ = -1;
};

TensorStore::Ticket TensorStore::keep(std::span<const Tensor> tensors) {
  size_t size = 0;
  std::vector<Layout> layouts;
  layouts.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    size += layouts.emplace_back(tensor.dtype(), tensor.shape()).bytes();
  }
  const std::scoped_lock lock(mutex_);
  if (layouts_.empty() || layouts_.back() != layouts) layouts_.push_back(std::move(layouts));
  const bool is_held = size <= most_held_bytes_ - held_.size();
  const Ticket ticket{&layouts_.back(), is_held ? held_.size() : file_bytes_, is_held};
  if (!is_held && !file_) file_ = std::make_shared<const File>();
  for (const Tensor& tensor : tensors) {
    Tensor packed = tensor.contiguous();
    const std::span<std::byte> bytes(packed.raw(), packed.layout().bytes());
    if (is_held) {
      held_.insert(held_.end(), bytes.begin(), bytes.end());
    } else {
      file_->transfer(pwrite, bytes, file_bytes_);
      file_bytes_ += bytes.size();
    }
  }
  return ticket;
}

std::vector<Tensor> TensorStore::fetch(const Ticket& ticket) const {
  std::vector<Tensor> tensors(ticket.layouts->begin(), ticket.layouts->end());
  size_t offset = ticket.offset;
  for (Tensor& tensor : tensors) {
    const std::span<std::byte> bytes(tensor.raw(), tensor.layout().bytes());
    if (ticket.is_held) {
      const std::scoped_lock lock(mutex_);
      std::ranges::copy(std::span(held_).subspan(offset, bytes.size()), bytes.begin());
    } else {
      file_->transfer(pread, bytes, offset);
    }
    offset += bytes.size();
  }
  return tensors;
}

}  // namespace assay
