#include <algorithm>

#include "assay/core/parallel.h"
#include "engine/kernels/drivers/algorithm.h"
#include "engine/kernels/drivers/layer.h"

namespace assay {
namespace {

/// A staged band stays in the second-level cache.
constexpr int64_t kDepthwiseBandBytes = 128 << 10;
/// Neighbouring bands stage the same rows again, so a band is at least this many windows high.
constexpr int64_t kMinWindowsPerBand = 2;

/// Results on their way to becoming quantised values stay in the first-level cache.
constexpr int64_t kQuantizedBandBytes = 32 << 10;

int64_t depthwise_vectors(const LayerShape& shape) {
  return shape.geometry.output_pixels() * ceil_div(shape.geometry.out_channels, shape.path->lanes);
}

int depthwise_workers(const LayerShape& shape) {
  // Each product comes with a load.
  return workers_for(2 * depthwise_vectors(shape) * shape.geometry.taps(), shape.threads);
}

bool stages_depthwise(const LayerShape& shape) {
  return is_quantized(shape.scheme) || shape.geometry.group_outputs() > 1;
}

int64_t depthwise_band_pixels(const LayerShape& shape, const QuantizedLinks& links) {
  const ConvolutionGeometry& geometry = shape.geometry;
  if (links.reads_quantized && links.output) {
    return std::max(kQuantizedBandBytes / (geometry.out_channels * kWordBytes),
                    geometry.window.width.output);
  }
  if (!stages_depthwise(shape) || links.reads_quantized)
    return std::max<int64_t>(geometry.output_pixels(), 1);
  const auto& [height, width] = geometry.window;
  const int64_t bytes = height.stride * width.stride * geometry.out_channels * kWordBytes;
  const int64_t rows = kMinWindowsPerBand * (height.span() - 1) / height.stride;
  return std::max({kDepthwiseBandBytes / bytes, rows * width.output, int64_t{1}});
}

/// Direct, for layers in which each output channel reads one input channel.
class DepthwiseDriver final : public ConvolutionDriver {
 public:
  explicit DepthwiseDriver(const LayerSource& source)
      : layer_(source, Arrangement::Depthwise),
        workers_(depthwise_workers(layer_.shape())),
        bands_(layer_.geometry().batch, layer_.geometry().window,
               depthwise_band_pixels(layer_.shape(), source.options->links), workers_),
        staging_(layer_.geometry(), layer_.weights(), bands_, false),
        staged_bytes_(source.options->links.reads_quantized ? 0 : staging_.bytes()) {}

  size_t scratch_bytes() const override { return workers_ * worker_bytes(); }

  size_t weight_bytes() const override { return layer_.weights().bytes(); }

  void run(const ConvolutionData& data) const override {
    parallel_for(bands_.size(), workers_, [&](int64_t task, int worker) {
      run_band(bands_[task], data, data.scratch + worker * worker_bytes());
    });
  }

 private:
  int64_t worker_bytes() const { return staged_bytes_ + layer_.result_bytes(bands_); }

  void run_band(const Band& band, const ConvolutionData& data, std::byte* scratch) const {
    const int64_t channels = layer_.geometry().out_channels;
    const std::byte* weights = layer_.weights().words(layer_.weights().panels().front());
    float* results = layer_.results(data, band, scratch + staged_bytes_);
    if (data.quantized_input != nullptr) {
      // Widening them as they are loaded is quicker than staging floats, which are four times as
      // large.
      const Window& window = layer_.geometry().window;
      const std::byte* image =
          data.quantized_input + band.image * window.height.input * window.width.input * channels;
      layer_.shape().path->depthwise_quantized({image, crop(window, band), channels, results},
                                               weights, layer_.epilogue(data));
      layer_.finish(data, band, {0, channels}, false, results);
      return;
    }
    if (staging_.in_place()) {
      const auto* image = reinterpret_cast<const std::byte*>(layer_.image(data.input, band));
      layer_.shape().path->depthwise({image, crop(staging_.window(), band), channels, results},
                                     weights, layer_.epilogue(data));
      return;
    }
    const Staging::Staged staged = staging_.stage(layer_, data, band, scratch);
    Window window = staging_.window();
    window.height.output = band.rows.count;
    window.width.output = band.columns.count;
    layer_.shape().path->depthwise({staged.words, window, channels, results}, weights,
                                   layer_.epilogue(data));
    layer_.finish(data, band, {0, channels}, staged.has_nan, results);
  }

  Layer layer_;
  int workers_;
  Bands bands_;
  Staging staging_;
  int64_t staged_bytes_;
};

}  // namespace

SharedDriver make_depthwise(const LayerSource& source) {
  return std::make_shared<DepthwiseDriver>(source);
}

ConvolutionWork depthwise_work(const LayerShape& shape) {
  const ConvolutionGeometry& geometry = shape.geometry;
  const int workers = depthwise_workers(shape);
  const double vectors = static_cast<double>(depthwise_vectors(shape)) / workers;
  const double values =
      static_cast<double>(geometry.input_pixels() * geometry.out_channels) / workers;

  // Loads hold back a dilated or far-striding window, which shares none between its outputs.
  const WindowAxis& width = geometry.window.width;
  const double load_factor = width.dilation == 1 && width.stride <= 2 ? 1 : 2;
  // As the tuner times it, from floats: a method is chosen before it is known to read quantised
  // values.
  return {
      .product_steps = vectors * static_cast<double>(geometry.taps()) * load_factor,
      .result_vectors = vectors,
      .copied_vectors =
          stages_depthwise(shape) ? values / static_cast<double>(shape.path->lanes) : 0,
      .pieces = vectors * static_cast<double>(geometry.window.height.kernel) / kStripPixels,
      .streamed_bytes = (values + vectors * static_cast<double>(shape.path->lanes)) * kWordBytes,
      .weight_bytes = static_cast<double>(geometry.out_channels * geometry.taps() * kWordBytes),
      .workers = workers};
}

}  // namespace assay
