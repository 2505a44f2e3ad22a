#include "engine/kernels/drivers/pointwise_blocks.h"

#include "assay/core/aligned_buffer.h"

namespace assay {

PointwiseBlocks::PointwiseBlocks(std::span<const Layout> layouts, int64_t max_elements)
    : loops_(layouts) {
  if (layouts[0].size() == 0) {
    pieces_ = 0;
    return;
  }
  while (cut_loop_ + 1 < loops_.depth() && inner_ * cut_extent() <= max_elements) {
    inner_ *= loops_.extent(cut_loop_++);
  }
  piece_ = std::min(max_elements / inner_, cut_extent());
  pieces_ = ceil_div(cut_extent(), piece_);
}

PointwiseBlocks::Access PointwiseBlocks::access(size_t layout) const {
  bool contiguous = true;
  bool scalar = true;
  for (int loop = 0; loop <= cut_loop_; ++loop) {
    if (loop == cut_loop_ && piece_ == 1) break;
    contiguous &= loops_.stride(loop, layout) == loops_.stride(loop, 0);
    scalar &= loops_.stride(loop, layout) == 0;
  }
  if (contiguous) return {Access::Kind::Contiguous};
  if (scalar) return {Access::Kind::Scalar};
  Access access{.kind = Access::Kind::Scattered,
                .row_length = cut_loop_ == 0 ? piece_ : loops_.extent(0),
                .stride = loops_.stride(0, layout)};
  for (int64_t row = 0; row < inner_ * piece_ / access.row_length; ++row) {
    access.row_offsets.push_back(loops_.offset(1, row, layout));
  }
  return access;
}

PointwiseBlocks::Cursor::Cursor(const PointwiseBlocks& blocks, int64_t block,
                                std::span<int64_t> offsets)
    : blocks_(&blocks),
      offsets_(offsets),
      trip_(block / blocks.pieces_),
      piece_(block % blocks.pieces_) {
  locate();
}

void PointwiseBlocks::Cursor::locate() {
  const LoopNest& loops = blocks_->loops_;
  for (size_t layout = 0; layout < offsets_.size(); ++layout) {
    offsets_[layout] = loops.offset(blocks_->cut_loop_ + 1, trip_, layout) +
                       piece_ * blocks_->piece_ * loops.stride(blocks_->cut_loop_, layout);
  }
}

void PointwiseBlocks::Cursor::advance() {
  if (++piece_ == blocks_->pieces_) {
    piece_ = 0;
    ++trip_;
    locate();
    return;
  }
  for (size_t layout = 0; layout < offsets_.size(); ++layout) {
    offsets_[layout] += blocks_->piece_ * blocks_->loops_.stride(blocks_->cut_loop_, layout);
  }
}

}  // namespace assay
