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
               depthwise_band_pixels(layer_.shape(), source.options->links), workers_,
               kStripPixels),
        staging_(layer_.geometry(), layer_.weights(), bands_, false),
        staged_bytes_(source.options->links.reads_quantized ? 0 : staging_.bytes()) {}

  size_t scratch_bytes() const override { return workers_ * staged_bytes_; }

  size_t weight_bytes() const override { return layer_.weights().bytes(); }

  void run(const ConvolutionData& data) const override {
    parallel_for(bands_.size(), workers_, [&](int64_t task, int worker) {
      run_band(bands_[task], data, data.scratch + worker * staged_bytes_);
    });
  }

 private:
  void run_band(const Band& band, const ConvolutionData& data, std::byte* scratch) const {
    const ConvolutionGeometry& geometry = layer_.geometry();
    const VectorPath& path = *layer_.shape().path;
    const int64_t channels = geometry.out_channels;
    const int64_t place = band.first_pixel * channels;
    const std::byte* weights = layer_.weights().words(layer_.weights().panels().front());
    const DepthwiseKernel in_bytes = layer_.weights().kernels().depthwise;
    const QuantizedResults quantized(data);
    SlidingTask task{nullptr,
                     crop(geometry.window, band),
                     channels,
                     layer_.links().output ? nullptr : data.output + place,
                     quantized.from(place),
                     multiplies_integers(layer_.shape().scheme, 8) && in_bytes == nullptr &&
                         geometry.taps() > kMaxInt8TermsInFloats};
    if (data.quantized_input != nullptr) {
      // Widening them as they are loaded is quicker than staging floats, which are four times as
      // large.
      task.input = data.quantized_input + band.image * geometry.window.height.input *
                                              geometry.window.width.input * channels;
      return (in_bytes != nullptr ? in_bytes : path.depthwise_quantized)(task, weights,
                                                                         layer_.epilogue(data));
    }
    if (staging_.in_place()) {
      task.input = reinterpret_cast<const std::byte*>(layer_.image(data.input, band));
      return path.depthwise(task, weights, layer_.epilogue(data));
    }
    const Staging::Staged staged = staging_.stage(layer_, data, band, scratch);
    task.input = staged.words;
    task.window = staging_.window();
    task.window.height.output = band.rows.count;
    task.window.width.output = band.columns.count;
    (in_bytes != nullptr ? in_bytes : path.depthwise)(task, weights, layer_.epilogue(data));
    if (staged.has_nan) layer_.restore_nans(data, band, {0, channels});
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
  // Bytes multiply four at a time, but take about as long again to interleave.
  const double byte_factor =
      WeightLayout(shape, Arrangement::Depthwise).encoding() == Encoding::Uint8 ? 0.5 : 1;
  // As the tuner times it, from floats: a method is chosen before it is known to read quantised
  // values.
  return {
      .product_steps = vectors * static_cast<double>(geometry.taps()) * load_factor * byte_factor,
      .result_vectors = vectors,
      .copied_vectors =
          stages_depthwise(shape) ? values / static_cast<double>(shape.path->lanes) : 0,
      .pieces = vectors * static_cast<double>(geometry.window.height.kernel) / kStripPixels,
      .streamed_bytes = (values + vectors * static_cast<double>(shape.path->lanes)) * kWordBytes,
      .weight_bytes = static_cast<double>(geometry.out_channels * geometry.taps() * kWordBytes),
      .workers = workers};
}

}  // namespace assay
