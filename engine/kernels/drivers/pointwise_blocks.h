#pragma once

#include <vector>

#include "assay/kernels/drivers/workers.h"
#include "assay/tensor/loop_nest.h"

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

}  // namespace assay
