#include "assay/kernels/drivers/fourier_tile.h"

#include <fftw3.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "assay/core/aligned_buffer.h"
#include "assay/core/error.h"

namespace assay {
namespace {

/// A buffer shares the second-level cache with as much of the weights.
constexpr int64_t kFourierBufferBytes = 144 << 10;
constexpr int64_t kMaxFourierChannels = 32;

/// FFTW's planner is global and not thread-safe. Running a plan is.
std::mutex& planner_mutex() {
  static std::mutex mutex;
  return mutex;
}

void execute_in_place(fftwf_plan_s* plan, float* values) {
  auto* numbers = reinterpret_cast<fftwf_complex*>(values);
  fftwf_execute_dft(plan, numbers, numbers);
}

}  // namespace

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

void FourierTile::transform(const float* source, int64_t offset, const TileGrid::Span& rows,
                            const TileGrid::Span& columns, int64_t row_stride,
                            int64_t column_stride, int64_t channels, float* buffer) const {
  for (int64_t y = 0; y < shape_.height; ++y) {
    float* row = buffer + y * row_floats_;
    std::fill_n(row, row_floats_, 0.0F);
    if (y < rows.begin || y >= rows.end || columns.begin >= columns.end) continue;
    path_->copy_pixels({source + (offset + y * row_stride + columns.begin * column_stride),
                        column_stride, columns.end - columns.begin, channels,
                        row + columns.begin * shape_.channels, shape_.channels});
    execute_in_place(forward_row_.get(), row);
  }
  execute_in_place(forward_columns_.get(), buffer);
}

void FourierTile::forward(const TileGrid& grid, const TileGrid::Tile& tile, const float* input,
                          Share channels, float* buffer) const {
  transform(input, tile.input_offset + channels.first, tile.rows, tile.columns,
            grid.input_row_stride(), grid.input_column_stride(), channels.count, buffer);
}

void FourierTile::forward_kernel(const ConvolutionGeometry& geometry, const float* taps,
                                 Share channels, float* buffer) const {
  const auto& [height, width] = geometry.window;
  transform(taps, channels.first, {0, 0, 0, 0, height.kernel}, {0, 0, 0, 0, width.kernel},
            width.kernel * geometry.out_channels, geometry.out_channels, channels.count, buffer);
  // Splitting doubles each of the two factors, and FFTW's inverse multiplies by the points.
  const float scale = 0.25F / static_cast<float>(shape_.points());
  for (int64_t i = 0; i < buffer_floats_; ++i) buffer[i] *= scale;
}

void FourierTile::inverse(const TileGrid& grid, const TileGrid::Tile& tile, Share channels,
                          const LayerEnding& finish, float* buffer) const {
  execute_in_place(inverse_columns_.get(), buffer);
  for (int64_t y = 0; y < tile.rows.outputs; ++y) {
    float* row = buffer + y * row_floats_;
    execute_in_place(inverse_row_.get(), row);
    const int64_t at = tile.output_offset + y * grid.output_row_stride() + channels.first;
    path_->finish({row, shape_.channels, tile.columns.outputs, channels.count,
                   finish.bias + channels.first, finish.activation, finish.output + at,
                   finish.residual == nullptr ? nullptr : finish.residual + at,
                   grid.output_column_stride()});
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
