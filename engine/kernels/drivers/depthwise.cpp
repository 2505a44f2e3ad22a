#include <algorithm>

#include "assay/core/parallel.h"
#include "assay/kernels/drivers/layer.h"
#include "assay/kernels/drivers/staging.h"

namespace assay {
namespace {

/// A staged band stays in the second-level cache.
constexpr int64_t kDepthwiseBandBytes = 128 << 10;
/// Neighbouring bands stage the same rows again, so a band is at least this many windows high.
constexpr int64_t kMinWindowsPerBand = 2;

int depthwise_workers(const Layer& layer, int threads) {
  const ConvolutionGeometry& geometry = layer.geometry();
  const int64_t vectors = ceil_div(geometry.out_channels, layer.weights().path().lanes);
  // Each product comes with a load.
  return workers_for(2 * geometry.macs() / geometry.out_channels * vectors, threads);
}

int64_t depthwise_band_pixels(const ConvolutionGeometry& geometry) {
  const auto& [height, width] = geometry.window;
  const int64_t bytes = height.stride * width.stride * geometry.out_channels * kWordBytes;
  const int64_t rows = kMinWindowsPerBand * (height.span() - 1) / height.stride;
  return std::max({kDepthwiseBandBytes / bytes, rows * width.output, int64_t{1}});
}

/// Direct, for layers in which each output channel reads one input channel.
class DepthwiseDriver final : public ConvolutionDriver {
 public:
  DepthwiseDriver(Layer layer, int threads)
      : layer_(std::move(layer)),
        kernels_(layer_.is_int8() ? layer_.weights().path().int8_depthwise
                                  : layer_.weights().path().fp32_depthwise),
        workers_(depthwise_workers(layer_, threads)),
        bands_(layer_.geometry().batch, layer_.geometry().window,
               depthwise_band_pixels(layer_.geometry()), workers_),
        staging_(layer_, bands_, kernels_.quantize, false) {}

  size_t scratch_bytes() const override { return workers_ * staging_.bytes(); }

  void run(const float* input, float* output, std::byte* scratch) const override {
    parallel_for(bands_.size(), workers_, [&](int64_t task, int worker) {
      run_band(bands_[task], input, output, scratch + worker * staging_.bytes());
    });
  }

 private:
  void run_band(const Band& band, const float* input, float* output, std::byte* scratch) const {
    const int64_t channels = layer_.geometry().out_channels;
    const std::byte* weights = layer_.weights().words(layer_.weights().panels().front());
    float* results = output + band.first_pixel * channels;
    if (staging_.in_place()) {
      const auto* image = reinterpret_cast<const std::byte*>(layer_.image(input, band));
      kernels_.convolve({image, crop(staging_.window(), band), channels, results}, weights,
                        layer_.epilogue());
      return;
    }
    const Staging::Staged staged = staging_.stage(layer_, input, band, scratch);
    Window window = staging_.window();
    window.height.output = band.rows.count;
    window.width.output = band.columns.count;
    kernels_.convolve({staged.words, window, channels, results}, weights, layer_.epilogue());
    if (staged.has_nan) layer_.restore_nans(input, band, {0, channels}, output);
  }

  Layer layer_;
  DepthwiseKernels kernels_;
  int workers_;
  Bands bands_;
  Staging staging_;
};

}  // namespace

std::shared_ptr<const ConvolutionDriver> make_depthwise(Layer layer, int threads) {
  return std::make_shared<DepthwiseDriver>(std::move(layer), threads);
}

}  // namespace assay
