#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "assay/tensor/tensor.h"

namespace assay {

/// Small enough not to matter beside a model, and large enough that a small job touches no disk.
inline constexpr size_t kHeldTensorBytes = size_t{8} << 20;

/// Keeps any number of tensors in bounded memory. The first are held, and the rest go to a file in
/// the temporary folder, which has no name, so that not even a killed run leaves it behind. Many
/// threads may use it at once.
class TensorStore {
 public:
  /// Says where some tensors are, for as long as the store lives.
  struct Ticket {
    const std::vector<Layout>* layouts = nullptr;
    size_t offset = 0;
    bool is_held = false;
  };

  explicit TensorStore(size_t held_bytes = kHeldTensorBytes) : most_held_bytes_(held_bytes) {}

  /// Throws Error if the file cannot be written.
  Ticket keep(std::span<const Tensor> tensors);
  /// Contiguous copies.
  std::vector<Tensor> fetch(const Ticket& ticket) const;

 private:
  class File;

  // All in a few blocks: one for each tensor would pin far more of the heap than it holds.
  mutable std::mutex mutex_;
  std::deque<std::vector<Layout>> layouts_;
  size_t most_held_bytes_;
  std::vector<std::byte> held_;
  size_t file_bytes_ = 0;
  std::shared_ptr<const File> file_;
};

}  // namespace assay
