#include "engine/kernels/drivers/fourier_tile.h"

#include <fftw3.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <mutex>

#include "assay/core/aligned_buffer.h"
#include "assay/core/error.h"
#include "engine/kernels/drivers/quantized_values.h"

namespace assay {
namespace {

/// A buffer shares the second-level cache with as much of the weights.
constexpr int64_t kFourierBufferBytes = 144 << 10;

/// FFTW's planner is global and not thread-safe. Running a plan is.
std::mutex& planner_mutex() {
  static std::mutex mutex;
  return mutex;
}

/// Zero for zero, and NaN if `peak` is not finite. Any other result has a reciprocal.
float power_of_two_near(float peak) {
  if (!std::isfinite(peak)) return std::numeric_limits<float>::quiet_NaN();
  if (peak == 0) return 0;
  constexpr uint32_t kExponentBits = 0x7F800000;
  return std::clamp(std::bit_cast<float>(std::bit_cast<uint32_t>(peak) & kExponentBits), 0x1p-126F,
                    0x1p126F);
}

void execute_in_place(fftwf_plan_s* plan, float* values) {
  auto* numbers = reinterpret_cast<fftwf_complex*>(values);
  fftwf_execute_dft(plan, numbers, numbers);
}

}  // namespace

std::vector<float> weight_sizes(const Tensor& weights) {
  std::vector<float> sizes = channel_peaks(weights);
  // The kernel's own transform finds any weight that is not finite.
  for (float& size : sizes) size = size > 0 && std::isfinite(size) ? power_of_two_near(size) : 1;
  sizes.resize(sizes.size() + kMaxFourierChannels, 1);
  return sizes;
}

FourierShape::FourierShape(const ConvolutionGeometry& geometry, TileSize outputs, int64_t lanes)
    : height(outputs.height + geometry.window.height.kernel - 1),
      width(outputs.width + geometry.window.width.kernel - 1) {
  const int64_t most = std::min({kFourierBufferBytes / (points() * kWordBytes), kMaxFourierChannels,
                                 round_up(geometry.in_channels, lanes)});
  // A power of two, so that it divides a chunk of output channels.
  channels = lanes;
  while (2 * channels <= most) channels *= 2;
}

double FourierShape::steps(int64_t lanes) const {
  // Up to this length FFTW has a single vector kernel, and beyond it takes about twice as long.
  constexpr int64_t kLongestKernel = 64;
  const auto depth = [](int64_t side) { return std::log2(side) * (side > kLongestKernel ? 2 : 1); };
  return static_cast<double>(points() * lanes) / 2 * (depth(height) + depth(width));
}

void FourierTile::DestroyPlan::operator()(fftwf_plan_s* plan) const {
  const std::scoped_lock lock(planner_mutex());
  fftwf_destroy_plan(plan);
}

FourierTile::FourierTile(const FourierShape& shape, const VectorPath& path)
    : shape_(shape),
      path_(&path),
      // The spare pixel keeps a column's elements in different sets of the cache.
      row_floats_(round_up((shape.width + 1) * shape.channels, kMaxLanes)),
      buffer_floats_(shape.height * row_floats_),
      forward_row_(plan(false, FFTW_FORWARD)),
      forward_columns_(plan(true, FFTW_FORWARD)),
      inverse_row_(plan(false, FFTW_BACKWARD)),
      inverse_columns_(plan(true, FFTW_BACKWARD)) {
  const auto place = [&](int64_t y, int64_t x) {
    return static_cast<int32_t>(y % shape.height * row_floats_ + x % shape.width * shape.channels);
  };
  for (int64_t y = 0; y < shape.height; ++y) {
    for (int64_t x = 0; x < shape.width; ++x) {
      const FrequencyPair pair{place(y, x), place(shape.height - y, shape.width - x)};
      if (pair.positive <= pair.negative) frequencies_.push_back(pair);
    }
  }
}

FourierTile::FftwPlan FourierTile::plan(bool down_columns, int sign) const {
  const int64_t pairs = shape_.channels / 2;
  const int64_t stride = down_columns ? row_floats_ / 2 : pairs;
  const fftwf_iodim64 axis{down_columns ? shape_.height : shape_.width, stride, stride};
  const fftwf_iodim64 signals{down_columns ? shape_.width * pairs : pairs, 1, 1};
  const AlignedBuffer example(buffer_floats_ * sizeof(float));
  auto* numbers = reinterpret_cast<fftwf_complex*>(example.data());
  const std::scoped_lock lock(planner_mutex());
  // An estimated plan is the same every time, and one with no buffers does not allocate.
  auto* made = fftwf_plan_guru64_dft(1, &axis, 1, &signals, numbers, numbers, sign,
                                     FFTW_ESTIMATE | FFTW_NO_BUFFERING);
  if (made == nullptr) throw Error(fmt::format("FFTW has no plan for {} points", axis.n));
  return FftwPlan(made);
}

ChannelFactors FourierTile::transform(const float* source, int64_t offset,
                                      const TileGrid::Span& rows, const TileGrid::Span& columns,
                                      int64_t row_stride, int64_t column_stride, int64_t channels,
                                      float* buffer) const {
  ChannelFactors sizes{};
  ChannelFactors factors{};
  const int64_t rows_end = columns.begin < columns.end ? rows.end : rows.begin;
  const auto line = [&](int64_t y, float* target) -> PixelCopyTask {
    return {source + (offset + y * row_stride + columns.begin * column_stride),
            column_stride,
            columns.end - columns.begin,
            channels,
            target,
            shape_.channels,
            factors.data()};
  };
  for (int64_t y = rows.begin; y < rows_end; ++y) path_->raise_peaks(line(y, sizes.data()));
  for (int64_t channel = 0; channel < channels; ++channel) {
    sizes[channel] = power_of_two_near(sizes[channel]);
    factors[channel] = sizes[channel] > 0 ? 1 / sizes[channel] : 0;
  }
  for (int64_t y = 0; y < shape_.height; ++y) {
    float* row = buffer + y * row_floats_;
    std::fill_n(row, row_floats_, 0.0F);
    if (y < rows.begin || y >= rows_end) continue;
    path_->copy_pixels(line(y, row + columns.begin * shape_.channels));
    execute_in_place(forward_row_.get(), row);
  }
  execute_in_place(forward_columns_.get(), buffer);
  return sizes;
}

ChannelFactors FourierTile::forward(const TileGrid& grid, const TileGrid::Tile& tile,
                                    const float* input, Share channels, float* buffer) const {
  return transform(input, tile.input_offset + channels.first, tile.rows, tile.columns,
                   grid.input_row_stride(), grid.input_column_stride(), channels.count, buffer);
}

ChannelFactors FourierTile::forward_kernel(const ConvolutionGeometry& geometry, const float* taps,
                                           const std::vector<float>& sizes, Share channels,
                                           float* buffer) const {
  const auto& [height, width] = geometry.window;
  ChannelFactors factors = transform(
      taps, channels.first, {0, 0, 0, 0, height.kernel}, {0, 0, 0, 0, width.kernel},
      width.kernel * geometry.out_channels, geometry.out_channels, channels.count, buffer);
  // Splitting doubles both the input and the weights, and FFTW's inverse multiplies by the points.
  const auto excess = static_cast<float>(4 * shape_.points());
  for (int64_t i = 0; i < channels.count; ++i)
    factors[i] = factors[i] / sizes[channels.first + i] / excess;
  return factors;
}

void FourierTile::inverse(const TileGrid& grid, const TileGrid::Tile& tile, Share channels,
                          const float* factors, const ResultTables& tables,
                          const ConvolutionData& data, float* buffer) const {
  execute_in_place(inverse_columns_.get(), buffer);
  for (int64_t y = 0; y < tile.rows.outputs; ++y) {
    float* row = buffer + y * row_floats_;
    execute_in_place(inverse_row_.get(), row);
    const int64_t at = tile.output_offset + y * grid.output_row_stride() + channels.first;
    path_->finish({row, shape_.channels, tile.columns.outputs, channels.count,
                   tables.bias() + channels.first, tables.activation(), data.output + at,
                   residual_from(data.residual, at), grid.output_column_stride(), factors});
  }
}

SpectrumTask FourierTile::spectrum(float* buffer, int64_t channels, int64_t frequency_stride,
                                   int64_t row_stride) const {
  return {buffer,
          frequencies_.data(),
          std::ssize(frequencies_),
          round_up(channels, path_->lanes),
          frequency_stride,
          row_stride};
}

}  // namespace assay
