#pragma once

#include <vector>

#include "engine/kernels/drivers/weight_layout.h"

namespace assay {

/// Transformed weights are far larger than the layer's own. A tile size that needs more than this
/// is not offered.
inline constexpr int64_t kMaxTransformedBytes = int64_t{256} << 20;

inline const ProductKernels& transform_product(const LayerShape& layer) {
  return is_quantized(layer.scheme) ? layer.path->wide_int8_product : layer.path->fp32_product;
}

/// A matrix for each position of a transformed tile. They lie in the order in which they are read:
/// by chunk of output channels, then by position, then by panel.
class TransformedWeights {
 public:
  /// The output channels that go through the inverse transform together: the widest panel.
  static constexpr int64_t kChunkColumns = 64;

  /// All zero.
  TransformedWeights(int64_t positions, int64_t depth, const LayerShape& layer);

  /// Sets one row of one position's matrix: a word for each output channel.
  void set_row(int64_t position, int64_t row, const void* words);

  int64_t chunks() const { return std::ssize(chunks_); }
  /// A chunk's panels at the first position.
  const std::vector<Panel>& panels(int64_t chunk) const { return chunks_[chunk].panels; }
  const std::byte* words(int64_t chunk, const Panel& panel, int64_t position) const {
    return words_.data() + (panel.offset + position * chunks_[chunk].position_words) * kWordBytes;
  }
  size_t bytes() const { return words_.size(); }

  std::vector<float> scales;  ///< What each output channel's weights were divided by, if anything.

 private:
  struct Chunk {
    std::vector<Panel> panels;
    int64_t position_words = 0;
  };

  std::vector<Chunk> chunks_;
  AlignedBuffer words_;
};

}  // namespace assay
