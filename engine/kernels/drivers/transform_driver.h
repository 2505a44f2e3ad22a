#pragma once

#include "engine/kernels/drivers/quantized_values.h"
#include "engine/kernels/drivers/tile_grid.h"
#include "engine/kernels/drivers/transformed_weights.h"
#include "engine/kernels/drivers/workers.h"

namespace assay {

/// What a transform makes of one tile: at each position, `rows` rows of `depth` words, each of
/// which starts `row_step` words after the one before.
struct TransformShape {
  TileSize tile;
  int64_t positions;
  int64_t depth;
  int64_t rows = 1;
  int64_t row_step = 0;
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
  /// Writes the tile's first position at `target`. Returns whether that lost a NaN, as
  /// quantising does.
  virtual bool transform_input(const TileGrid::Tile& tile, const ConvolutionData& data,
                               float* target, float* scratch) const = 0;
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
