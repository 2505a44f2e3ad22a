#include "assay/core/aligned_buffer.h"

#include <sys/mman.h>

namespace assay {

AlignedBuffer::AlignedBuffer(size_t bytes)
    : data_(static_cast<std::byte*>(::operator new(bytes, std::align_val_t{kAlignment}))),
      size_(bytes) {
  // Huge pages spare a large buffer most of its page faults and of its misses in the TLB. It is
  // only advice, which the system may ignore.
  constexpr uintptr_t kHugePage = 2 << 20;
  const size_t before = -reinterpret_cast<uintptr_t>(data()) % kHugePage;
  if (bytes >= before + kHugePage)
    madvise(data() + before, (bytes - before) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace assay
