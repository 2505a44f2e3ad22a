#pragma once

#include <vector>

#include "assay/kernels/convolution_algorithm.h"
#include "assay/kernels/convolution_geometry.h"
#include "engine/kernels/drivers/packed_weights.h"
#include "engine/kernels/drivers/quantized_values.h"
#include "engine/kernels/drivers/workers.h"

namespace assay {

/// Covers the outputs of a layer of stride 1 with tiles. A tile's pixels lie one dilation apart,
/// in the input and the output alike, so within it the kernel is not dilated.
class TileGrid {
 public:
  /// One axis of a tile.
  struct Span {
    int64_t first_output;
    int64_t outputs;  ///< That lie inside the layer's.
    int64_t first_input;
    /// Which of its inputs are needed and are not padding.
    int64_t begin;
    int64_t end;
  };

  struct Tile {
    Span rows;
    Span columns;
    int64_t input_offset;  ///< Of its first pixel, in floats; that pixel may be padding.
    int64_t output_offset;
  };

  TileGrid(const ConvolutionGeometry& geometry, TileSize tile);

  /// The tiles along one axis.
  static int64_t count(const WindowAxis& axis, int64_t outputs_per_tile);
  static int64_t count(const ConvolutionGeometry& geometry, TileSize tile);

  const ConvolutionGeometry& geometry() const { return geometry_; }
  int64_t size() const { return geometry_.batch * std::ssize(rows_) * std::ssize(columns_); }
  Tile operator[](int64_t index) const;

  // The distances between a tile's pixels, in floats.
  int64_t input_column_stride() const {
    return geometry_.window.width.dilation * geometry_.in_channels;
  }
  int64_t input_row_stride() const {
    return geometry_.window.height.dilation * geometry_.window.width.input * geometry_.in_channels;
  }
  int64_t output_column_stride() const {
    return geometry_.window.width.dilation * geometry_.out_channels;
  }
  int64_t output_row_stride() const {
    return geometry_.window.height.dilation * geometry_.window.width.output *
           geometry_.out_channels;
  }

 private:
  ConvolutionGeometry geometry_;
  std::vector<Span> rows_;
  std::vector<Span> columns_;
};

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

  /// All zero. Where the layer has groups, each has whole vectors of outputs.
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

/// What a transform makes of one tile: at each position, `rows` rows of `depth` words, each of
/// which starts `row_step` words after the one before.
struct TransformShape {
  TileSize tile;
  int64_t positions;
  int64_t depth;
  int64_t rows = 1;
  int64_t row_step = 0;
  /// If more than one, each chunk of outputs transforms just its own groups' inputs, `depth` words
  /// for each.
  int64_t groups = 1;
};

/// How a layer is cut into tasks, each of which transforms a block of tiles and computes some
/// chunks of their output channels. Strides are in floats.
struct TransformSplit {
  TransformSplit(const LayerShape& layer, const TransformShape& transform);

  int64_t tiles;
  int workers;
  int64_t blocks;
  int64_t channel_parts = 1;
  int64_t block_tiles;
  int64_t input_tile_stride;
  int64_t input_position_stride;
  int64_t product_row_stride;
  int64_t product_position_stride;
};

/// The busiest thread's work, but for the transforms themselves.
struct TransformWork {
  ConvolutionWork work;
  double input_vectors;  ///< Tiles times vectors of channels, that go through each transform.
  double output_vectors;
};

TransformWork transform_work(const LayerShape& layer, const TransformShape& transform);

/// What Winograd and FFT share: tiles are transformed, multiplied position by position with
/// transformed weights, and transformed back.
class TransformDriver : public ConvolutionDriver {
 public:
  TransformDriver(const LayerSource& source, const TransformShape& transform,
                  std::shared_ptr<const TransformedWeights> weights);

  size_t scratch_bytes() const final { return split_.workers * worker_floats() * sizeof(float); }
  size_t weight_bytes() const final { return weights_->bytes(); }
  void run(const ConvolutionData& data) const final;

 protected:
  /// Writes the first position of the tile's `channels` at `target`. Only a layer with groups is
  /// asked for less than all. Returns whether that lost a NaN, as quantising does.
  virtual bool transform_input(const TileGrid::Tile& tile, Share channels,
                               const ConvolutionData& data, float* target,
                               float* scratch) const = 0;
  /// Finishes `channels` of the tile, from products whose first position is at `source`.
  virtual void transform_output(const TileGrid::Tile& tile, const float* source, Share channels,
                                const ConvolutionData& data, float* scratch) const = 0;
  /// The scratch that those two need: whole cache lines.
  virtual int64_t transform_floats() const { return 0; }

  const VectorPath& path() const { return *path_; }
  const TransformedWeights& weights() const { return *weights_; }
  const TileGrid& grid() const { return grid_; }
  const TransformSplit& split() const { return split_; }
  const ResultTables& tables() const { return tables_; }

 private:
  int64_t worker_floats() const {
    return transform_.positions * (split_.input_position_stride + split_.product_position_stride) +
           transform_floats();
  }
  Share inputs_of(int64_t chunk) const;
  void multiply(const float* inputs, int64_t tiles, int64_t chunk, float* products) const;
  void fill_with_nan(const TileGrid::Tile& tile, Share chunks, float* output) const;

  const VectorPath* path_;
  ProductKernels kernels_;
  TransformShape transform_;
  TileGrid grid_;
  TransformSplit split_;
  std::shared_ptr<const TransformedWeights> weights_;
  ResultTables tables_;
  std::vector<int64_t> row_offsets_;
};

}  // namespace assay
