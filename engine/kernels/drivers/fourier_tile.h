#pragma once

#include <array>
#include <memory>
#include <vector>

#include "assay/tensor/tensor.h"
#include "engine/kernels/drivers/quantized_values.h"
#include "engine/kernels/drivers/transform_driver.h"
#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/drivers/workers.h"

struct fftwf_plan_s;

namespace assay {

inline constexpr int64_t kMaxFourierChannels = 32;

/// A number for each channel that is transformed at once.
using ChannelFactors = std::array<float, kMaxFourierChannels>;

/// For each output channel, a power of two near its largest weight, and kMaxFourierChannels more.
/// Weights are divided by these, so that the outputs that share an inverse transform are alike in
/// size.
std::vector<float> weight_sizes(const Tensor& weights);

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

/// FFTW's transforms of one tile in a buffer, for some neighbouring channels. Channels-last pixels
/// are already the interleaved complex numbers that FFTW's vector code takes, so each two real
/// channels go through as one complex signal. They share their rounding errors, so each is first
/// divided by a power of two near its largest value.
class FourierTile {
 public:
  FourierTile(const FourierShape& shape, const VectorPath& path);

  const FourierShape& shape() const { return shape_; }
  /// Whole cache lines.
  int64_t buffer_floats() const { return buffer_floats_; }

  /// Transforms `channels` of a tile's input, and returns what each was divided by. One that is not
  /// finite goes through as zeros, and its factor is NaN.
  ChannelFactors forward(const TileGrid& grid, const TileGrid::Tile& tile, const float* input,
                         Share channels, float* buffer) const;
  /// The same for a kernel, given as [row][column][all output channels]. The factors are such that
  /// a split input times split weights comes back through inverse() divided by `sizes`.
  ChannelFactors forward_kernel(const ConvolutionGeometry& geometry, const float* taps,
                                const std::vector<float>& sizes, Share channels,
                                float* buffer) const;
  /// Transforms back, and writes `channels` of the tile's outputs, times `factors`.
  void inverse(const TileGrid& grid, const TileGrid::Tile& tile, Share channels,
               const float* factors, const ResultTables& tables, const ConvolutionData& data,
               float* buffer) const;

  SpectrumTask spectrum(float* buffer, int64_t channels, int64_t frequency_stride,
                        int64_t row_stride) const;

 private:
  struct DestroyPlan {
    void operator()(fftwf_plan_s* plan) const;
  };
  using FftwPlan = std::unique_ptr<fftwf_plan_s, DestroyPlan>;

  FftwPlan plan(bool down_columns, int sign) const;
  ChannelFactors transform(const float* source, int64_t offset, const TileGrid::Span& rows,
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
