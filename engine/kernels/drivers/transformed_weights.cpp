#include "engine/kernels/drivers/transformed_weights.h"

#include <algorithm>
#include <cstring>

namespace assay {

TransformedWeights::TransformedWeights(int64_t positions, int64_t depth, const LayerShape& layer) {
  const VectorPath& path = *layer.path;
  const int64_t columns = layer.geometry.out_channels;
  int64_t words = 0;
  for (int64_t channel = 0; channel < columns;) {
    Chunk& chunk = chunks_.emplace_back();
    for (const int64_t count : panel_columns(std::min(columns - channel, kChunkColumns), path,
                                             transform_product(layer))) {
      const int64_t width = round_up(count, path.lanes);
      chunk.panels.push_back({0, channel, count, width, words + chunk.position_words});
      chunk.position_words += width * depth;
      channel += count;
    }
    words += positions * chunk.position_words;
  }
  words_ = AlignedBuffer(words * kWordBytes);
  std::memset(words_.data(), 0, words_.size());
}

void TransformedWeights::set_row(int64_t position, int64_t row, const void* words) {
  for (const Chunk& chunk : chunks_) {
    for (const Panel& panel : chunk.panels) {
      const int64_t word = panel.offset + position * chunk.position_words + row * panel.width;
      std::memcpy(words_.data() + word * kWordBytes,
                  static_cast<const std::byte*>(words) + panel.channel * kWordBytes,
                  panel.columns * kWordBytes);
    }
  }
}

}  // namespace assay
