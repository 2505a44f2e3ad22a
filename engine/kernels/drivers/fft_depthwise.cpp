#include <algorithm>

#include "assay/core/aligned_buffer.h"
#include "assay/core/parallel.h"
#include "engine/kernels/drivers/algorithm.h"
#include "engine/kernels/drivers/fourier_tile.h"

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

}  // namespace

SharedDriver make_depthwise_fft(const LayerSource& source, TileSize tile) {
  return std::make_shared<DepthwiseFftDriver>(source, tile);
}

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

}  // namespace assay
