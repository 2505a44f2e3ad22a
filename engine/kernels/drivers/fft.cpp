#include <algorithm>
#include <bit>

#include "assay/core/aligned_buffer.h"
#include "assay/core/parallel.h"
#include "engine/kernels/drivers/algorithm.h"
#include "engine/kernels/drivers/fourier_tile.h"
#include "engine/kernels/drivers/transform_driver.h"

namespace assay {
namespace {

/// The tiles of each batch of channels that is transformed at once.
int64_t depthwise_fft_tasks(const LayerShape& layer, TileSize tile, const FourierShape& fourier) {
  return TileGrid::count(layer.geometry, tile) *
         ceil_div(layer.geometry.out_channels, fourier.channels);
}

int depthwise_fft_workers(const LayerShape& layer, TileSize tile, const FourierShape& fourier) {
  const int64_t tasks = depthwise_fft_tasks(layer, tile, fourier);
  return workers_for(tasks * fourier.points() * fourier.channels,
                     static_cast<int>(std::min<int64_t>(layer.threads, tasks)));
}

/// [batch of channels][frequency][real parts, then imaginary parts].
std::vector<float> depthwise_spectra(const LayerSource& source, const FourierTile& fourier,
                                     const std::vector<float>& sizes) {
  const ConvolutionGeometry& geometry = source.shape.geometry;
  const int64_t width = fourier.shape().channels;
  const int64_t batch_floats = fourier.shape().frequencies() * 2 * width;
  const Tensor taps = source.weights.transpose({1, 2, 3, 4, 0}).contiguous();
  const AlignedBuffer memory(fourier.buffer_floats() * sizeof(float));
  auto* buffer = reinterpret_cast<float*>(memory.data());
  // Each frequency's third row is overwritten by the next, and the very last needs room.
  std::vector<float> spectra(ceil_div(geometry.out_channels, width) * batch_floats + width);
  for (int64_t first = 0; first < geometry.out_channels; first += width) {
    const ChannelFactors factors =
        fourier.forward_kernel(geometry, taps.data<float>(), sizes,
                               {first, std::min(geometry.out_channels - first, width)}, buffer);
    source.shape.path->split_spectrum(fourier.spectrum(buffer, width, 2 * width, width),
                                      factors.data(), &spectra[first / width * batch_floats]);
  }
  return spectra;
}

/// For layers with one input and one output channel in each group.
class DepthwiseFftDriver final : public ConvolutionDriver {
 public:
  DepthwiseFftDriver(const LayerSource& source, TileSize tile)
      : path_(source.shape.path),
        grid_(source.shape.geometry, tile),
        fourier_({source.shape.geometry, tile, path_->lanes}, *path_),
        tasks_(depthwise_fft_tasks(source.shape, tile, fourier_.shape())),
        workers_(depthwise_fft_workers(source.shape, tile, fourier_.shape())),
        weight_sizes_(weight_sizes(source.weights)),
        spectra_(source.shared(fmt::format("fft {}x{}", tile.height, tile.width),
                               [&] { return depthwise_spectra(source, fourier_, weight_sizes_); })),
        tables_(source, {}) {}

  size_t scratch_bytes() const override {
    return workers_ * fourier_.buffer_floats() * sizeof(float);
  }
  size_t weight_bytes() const override { return spectra_->size() * sizeof(float); }

  void run(const ConvolutionData& data) const override {
    const int64_t width = fourier_.shape().channels;
    parallel_for(tasks_, workers_, [&](int64_t task, int worker) {
      float* buffer = reinterpret_cast<float*>(data.scratch) + worker * fourier_.buffer_floats();
      const TileGrid::Tile tile = grid_[task % grid_.size()];
      const int64_t first = task / grid_.size() * width;
      const Share channels{first, std::min(grid_.geometry().out_channels - first, width)};
      ChannelFactors sizes = fourier_.forward(grid_, tile, data.input, channels, buffer);
      for (int64_t i = 0; i < channels.count; ++i) sizes[i] *= weight_sizes_[first + i];
      path_->filter_spectrum(fourier_.spectrum(buffer, channels.count, 2 * width, width),
                             spectra_->data() + first * 2 * fourier_.shape().frequencies());
      fourier_.inverse(grid_, tile, channels, sizes.data(), tables_, data, buffer);
    });
  }

 private:
  const VectorPath* path_;
  TileGrid grid_;
  FourierTile fourier_;
  int64_t tasks_;
  int workers_;
  std::vector<float> weight_sizes_;
  std::shared_ptr<const std::vector<float>> spectra_;
  ResultTables tables_;
};

ConvolutionWork depthwise_fft_work(const LayerShape& layer, TileSize tile) {
  const ConvolutionGeometry& geometry = layer.geometry;
  const int64_t lanes = layer.path->lanes;
  const FourierShape fourier(geometry, tile, lanes);
  const int workers = depthwise_fft_workers(layer, tile, fourier);
  const auto tasks =
      static_cast<double>(ceil_div(depthwise_fft_tasks(layer, tile, fourier), workers));
  const double vectors = tasks * static_cast<double>(fourier.channels) / static_cast<double>(lanes);
  return {
      .copied_vectors = vectors * static_cast<double>(3 * fourier.points()),
      .pieces = tasks * static_cast<double>(8 * fourier.height),
      .fourier_steps = 2 * vectors * fourier.steps(lanes),
      .streamed_bytes = static_cast<double>((geometry.input_pixels() + geometry.output_pixels()) *
                                            geometry.out_channels * kWordBytes) /
                        workers,
      .weight_bytes = static_cast<double>(fourier.points() * geometry.out_channels * kWordBytes),
      .workers = workers};
}

/// A complex product is two real rows, [re, im] and [im, −re], which overlap in memory.
TransformShape fft_shape(const LayerShape& layer, TileSize tile) {
  const int64_t inputs = round_up(layer.geometry.in_channels, layer.path->lanes);
  return {tile, FourierShape(layer.geometry, tile, layer.path->lanes).frequencies(), 2 * inputs, 2,
          inputs};
}

/// Each frequency's matrix has the real parts above the imaginary parts.
TransformedWeights fft_weights(const LayerSource& source, TileSize tile) {
  const ConvolutionGeometry& geometry = source.shape.geometry;
  const VectorPath& path = *source.shape.path;
  const FourierTile fourier({geometry, tile, path.lanes}, path);
  const TransformShape shape = fft_shape(source.shape, tile);
  TransformedWeights weights(shape.positions, shape.depth, source.shape);
  weights.scales = weight_sizes(source.weights);
  const Tensor by_input = source.weights.transpose({1, 2, 3, 4, 0});
  const AlignedBuffer memory(fourier.buffer_floats() * sizeof(float));
  auto* buffer = reinterpret_cast<float*>(memory.data());
  const int64_t row = round_up(geometry.out_channels, path.lanes);
  std::vector<float> spectra(shape.positions * 3 * row);
  for (int64_t input = 0; input < geometry.in_channels; ++input) {
    const Tensor taps = by_input.row(input).contiguous();
    for (int64_t first = 0; first < geometry.out_channels; first += fourier.shape().channels) {
      const int64_t count = std::min(geometry.out_channels - first, fourier.shape().channels);
      const ChannelFactors factors = fourier.forward_kernel(geometry, taps.data<float>(),
                                                            weights.scales, {first, count}, buffer);
      path.split_spectrum(fourier.spectrum(buffer, count, 3 * row, row), factors.data(),
                          &spectra[first]);
    }
    for (int64_t frequency = 0; frequency < shape.positions; ++frequency) {
      weights.set_row(frequency, input, &spectra[frequency * 3 * row]);
      weights.set_row(frequency, shape.row_step + input, &spectra[(frequency * 3 + 1) * row]);
    }
  }
  return weights;
}

class FftDriver final : public TransformDriver {
 public:
  FftDriver(const LayerSource& source, TileSize tile)
      : TransformDriver(source, fft_shape(source.shape, tile),
                        source.shared(fmt::format("fft {}x{}", tile.height, tile.width),
                                      [&] { return fft_weights(source, tile); })),
        fourier_({source.shape.geometry, tile, path().lanes}, path()) {}

 private:
  int64_t transform_floats() const override { return fourier_.buffer_floats(); }

  bool transform_input(const TileGrid::Tile& tile, Share /*channels*/, const ConvolutionData& data,
                       float* target, float* scratch) const override {
    const int64_t inputs = grid().geometry().in_channels;
    for (int64_t first = 0; first < inputs; first += fourier_.shape().channels) {
      const int64_t count = std::min(inputs - first, fourier_.shape().channels);
      const ChannelFactors sizes =
          fourier_.forward(grid(), tile, data.input, {first, count}, scratch);
      path().split_spectrum(fourier_.spectrum(scratch, count, split().input_position_stride,
                                              round_up(inputs, path().lanes)),
                            sizes.data(), target + first);
    }
    return false;
  }

  void transform_output(const TileGrid::Tile& tile, const float* source, Share channels,
                        const ConvolutionData& data, float* scratch) const override {
    for (int64_t done = 0; done < channels.count; done += fourier_.shape().channels) {
      const int64_t count = std::min(channels.count - done, fourier_.shape().channels);
      // Spare lanes are transformed too, and must not grow from call to call.
      if (count < fourier_.shape().channels) std::fill_n(scratch, fourier_.buffer_floats(), 0.0F);
      path().merge_spectrum(fourier_.spectrum(scratch, count, split().product_position_stride,
                                              split().product_row_stride),
                            source + done);
      fourier_.inverse(grid(), tile, {channels.first + done, count},
                       &weights().scales[channels.first + done], tables(), data, scratch);
    }
  }

  FourierTile fourier_;
};

SharedDriver make_fft(const LayerSource& source, TileSize tile) {
  if (source.shape.geometry.is_depthwise()) {
    return std::make_shared<DepthwiseFftDriver>(source, tile);
  }
  return std::make_shared<FftDriver>(source, tile);
}

ConvolutionWork fft_work(const LayerShape& layer, TileSize tile) {
  if (layer.geometry.is_depthwise()) return depthwise_fft_work(layer, tile);
  auto [work, input_vectors, output_vectors] = transform_work(layer, fft_shape(layer, tile));
  const FourierShape fourier(layer.geometry, tile, layer.path->lanes);
  const double vectors = input_vectors + output_vectors;
  work.fourier_steps = vectors * fourier.steps(layer.path->lanes);
  work.copied_vectors = vectors * static_cast<double>(2 * fourier.points());
  work.pieces += vectors * static_cast<double>(4 * fourier.height * layer.path->lanes) /
                 static_cast<double>(fourier.channels);
  return work;
}

/// The outputs for each useful length of transform, up to the first that covers the axis. Lengths
/// for which FFTW has no single vector kernel take two to four times as long for each point.
std::vector<int64_t> fft_outputs(const WindowAxis& axis) {
  if (axis.kernel == 1) return {1};
  const int64_t needed = ceil_div(axis.output, axis.dilation);
  constexpr int64_t kMaxLengths = 4;
  std::vector<int64_t> outputs;
  for (int64_t length = 8; std::ssize(outputs) < kMaxLengths;
       length = length < 20 ? length + 4 : std::bit_ceil<uint64_t>(length + 1)) {
    const int64_t count = length - axis.kernel + 1;
    // Most of a shorter transform would be spent on its overlap with the next.
    if (count >= needed || 2 * count >= length) outputs.push_back(count);
    if (count >= needed) break;
  }
  return outputs;
}

std::vector<TileSize> fft_tiles(const ConvolutionGeometry& geometry, Scheme /*scheme*/) {
  const auto& [height, width] = geometry.window;
  const std::vector<int64_t> heights = fft_outputs(height);
  const std::vector<int64_t> widths = fft_outputs(width);
  const int64_t inputs = geometry.is_depthwise() ? 1 : round_up(geometry.in_channels, kMaxLanes);
  const int64_t point_bytes = inputs * round_up(geometry.out_channels, kMaxLanes) * kWordBytes;
  std::vector<TileSize> tiles;
  for (size_t i = 0; i < std::max(heights.size(), widths.size()); ++i) {
    const TileSize tile{heights[std::min(i, heights.size() - 1)],
                        widths[std::min(i, widths.size() - 1)]};
    if (FourierShape(geometry, tile, kMaxLanes).points() <= kMaxTransformedBytes / point_bytes) {
      tiles.push_back(tile);
    }
  }
  return tiles;
}

std::string fft_obstacle(const ConvolutionGeometry& geometry, Scheme scheme) {
  const auto& [height, width] = geometry.window;
  if (is_quantized(scheme)) return "its transforms are not exact in integers";
  if (geometry.taps() == 1) return "the kernel is 1×1";
  if (height.stride != 1 || width.stride != 1) return "the stride is not 1";
  if (geometry.groups != 1 && (!geometry.is_depthwise() || geometry.group_outputs() != 1)) {
    return "its groups have more than one channel";
  }
  if (fft_tiles(geometry, scheme).empty()) return "the transformed weights would be too large";
  return {};
}

}  // namespace

AlgorithmEntry fft_algorithm() {
  return {ConvolutionAlgorithm::FftBased, fft_work, make_fft, fft_obstacle, fft_tiles};
}

}  // namespace assay
