#pragma once

#include <memory>
#include <vector>

#include "assay/kernels/drivers/tile_grid.h"
#include "assay/kernels/drivers/vector_path.h"
#include "assay/kernels/drivers/workers.h"

struct fftwf_plan_s;

namespace assay {

/// The sizes of the transforms that give a layer's outputs in tiles of one size.
struct FourierShape {
  FourierShape(const ConvolutionGeometry& geometry, TileSize outputs, int64_t lanes);

  int64_t points() const { return height * width; }
  /// The pairs of a frequency and its negative. Both sides are 1 or even.
  int64_t frequencies() const { return points() / 2 + (height == 1 ? 1 : 2); }
  /// For one vector of channels, one way; see ConvolutionWork::fourier_steps.
  double steps(int64_t lanes) const;

  int64_t height;
  int64_t width;
  int64_t channels;  ///< Transformed at once: whole vectors.
};

/// How a layer's sums become its output.
struct LayerEnding {
  const float* bias;  ///< With kMaxLanes spare elements.
  Activation activation;
  float* output;
  const float* residual;
};

/// FFTW's transforms of one tile in a buffer, for some neighbouring channels. Channels-last pixels
/// are already the interleaved complex numbers that FFTW's vector code takes, so each two real
/// channels go through as one complex signal.
class FourierTile {
 public:
  FourierTile(const FourierShape& shape, const VectorPath& path);

  const FourierShape& shape() const { return shape_; }
  /// Whole cache lines.
  int64_t buffer_floats() const { return buffer_floats_; }

  /// Transforms `channels` of a tile's input.
  void forward(const TileGrid& grid, const TileGrid::Tile& tile, const float* input, Share channels,
               float* buffer) const;
  /// The same for a kernel, given as [row][column][all output channels], scaled so that a split
  /// input times split weights comes back through inverse() at its true size.
  void forward_kernel(const ConvolutionGeometry& geometry, const float* taps, Share channels,
                      float* buffer) const;
  /// Transforms back, and writes `channels` of the tile's outputs.
  void inverse(const TileGrid& grid, const TileGrid::Tile& tile, Share channels,
               const LayerEnding& finish, float* buffer) const;

  SpectrumTask spectrum(float* buffer, int64_t channels, int64_t frequency_stride,
                        int64_t row_stride) const;

 private:
  struct DestroyPlan {
    void operator()(fftwf_plan_s* plan) const;
  };
  using FftwPlan = std::unique_ptr<fftwf_plan_s, DestroyPlan>;

  FftwPlan plan(bool down_columns, int sign) const;
  void transform(const float* source, int64_t offset, const TileGrid::Span& rows,
                 const TileGrid::Span& columns, int64_t row_stride, int64_t column_stride,
                 int64_t channels, float* buffer) const;

  FourierShape shape_;
  const VectorPath* path_;
  int64_t row_floats_;
  int64_t buffer_floats_;
  std::vector<FrequencyPair> frequencies_;
  FftwPlan forward_row_;
  FftwPlan forward_columns_;
  FftwPlan inverse_row_;
  FftwPlan inverse_columns_;
};

}  // namespace assay
