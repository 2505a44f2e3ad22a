#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "assay/tensor/tensor.h"

namespace assay {

/// Small enough not to matter beside a model, and large enough that a small job touches no disk.
inline constexpr size_t kHeldTensorBytes = size_t{8} << 20;

/// Keeps any number of tensors in bounded memory. The first are held, and the rest go to a file in
/// the temporary folder, which has no name, so that not even a killed run leaves it behind.
class TensorStore {
 public:
  /// Gives the tensors back, contiguous. It may outlive the store. Safe from many threads.
  using Fetch = std::function<std::vector<Tensor>()>;

  explicit TensorStore(size_t held_bytes = kHeldTensorBytes) : room_bytes_(held_bytes) {}

  /// Safe from many threads. Throws Error if the file cannot be written.
  Fetch keep(std::vector<Tensor> tensors);

 private:
  class File;

  std::mutex mutex_;
  size_t room_bytes_;
  size_t file_bytes_ = 0;
  std::shared_ptr<const File> file_;
};

}  // namespace assay
