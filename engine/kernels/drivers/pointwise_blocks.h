#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "assay/core/aligned_buffer.h"
#include "engine/kernels/drivers/workers.h"
#include "engine/tensor/loop_nest.h"

namespace assay {

/// Cuts a loop nest into blocks that are contiguous in its first layout. A block is some whole
/// inner loops and a piece of the next, so short loops still make long blocks.
class PointwiseBlocks {
 public:
  /// How the elements of any block lie in one layout.
  struct Access {
    enum class Kind { Contiguous, Scalar, Scattered };
    Kind kind = Kind::Contiguous;
    // Scattered elements are rows of one length and stride.
    std::vector<int64_t> row_offsets{};
    int64_t row_length = 1;
    int64_t stride = 1;
  };

  PointwiseBlocks(std::span<const Layout> layouts, int64_t max_elements);

  int64_t size() const { return pieces_ * loops_.trips(cut_loop_ + 1); }
  Access access(size_t layout) const;

  /// Walks over blocks in order, dividing only when an outer loop moves on.
  class Cursor {
   public:
    /// `offsets` has room for one offset for each layout, and follows the cursor.
    Cursor(const PointwiseBlocks& blocks, int64_t block, std::span<int64_t> offsets);

    int64_t elements() const {
      return blocks_->inner_ *
             std::min(blocks_->piece_, blocks_->cut_extent() - piece_ * blocks_->piece_);
    }
    void advance();

   private:
    void locate();

    const PointwiseBlocks* blocks_;
    std::span<int64_t> offsets_;
    int64_t trip_;
    int64_t piece_;
  };

 private:
  int64_t cut_extent() const { return loops_.extent(cut_loop_); }

  LoopNest loops_;
  int cut_loop_ = 0;
  int64_t inner_ = 1;  ///< The elements of the loops inside the cut one.
  int64_t piece_ = 1;  ///< The steps of the cut loop in a full block.
  int64_t pieces_ = 1;
};

/// Asks for the next block of each of some streams, in instalments. Spread over the work on the
/// present block, they keep memory busy while that work stays inside the cache.
template <size_t MaxStreams>
class Prefetcher {
 public:
  Prefetcher(int64_t block_bytes, int64_t instalments)
      : instalment_bytes_(round_up(ceil_div(block_bytes, instalments), kAlignment)) {}

  void clear() { streams_ = 0; }
  /// `start` may be the end of its buffer, since a prefetch never faults.
  void add(const void* start) { next_[streams_++] = reinterpret_cast<uintptr_t>(start); }

  void request_instalment() {
    for (size_t stream = 0; stream < streams_; ++stream) {
      const uintptr_t end = next_[stream] + instalment_bytes_;
      for (uintptr_t line = next_[stream]; line < end; line += kAlignment) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): no pointer may run past its buffer.
        __builtin_prefetch(reinterpret_cast<const void*>(line));
      }
      next_[stream] = end;
    }
  }

 private:
  uintptr_t instalment_bytes_;
  std::array<uintptr_t, MaxStreams> next_{};
  size_t streams_ = 0;
};

}  // namespace assay
