#include "engine/kernels/drivers/space_to_depth.h"

#include <algorithm>

#include "assay/core/aligned_buffer.h"
#include "assay/core/parallel.h"
#include "engine/kernels/drivers/workers.h"

namespace assay {
namespace {

WindowAxis axis_of_pairs(const WindowAxis& axis) {
  const int64_t kernel = ceil_div(axis.kernel, 2) | 1;
  return {axis.output + kernel - 1, axis.output, kernel};
}

/// A square's channels are by row, then by column, then as they were.
Tensor weights_of_squares(const LayerSource& source, const ConvolutionGeometry& dense) {
  const ConvolutionGeometry& strided = source.shape.geometry;
  const int64_t height = dense.window.height.kernel;
  const int64_t width = dense.window.width.kernel;
  Tensor padded = Tensor::zeros(
      DType::Float32, {strided.out_channels, strided.in_channels, 1, 2 * height, 2 * width});
  padded.slice(3, 0, strided.window.height.kernel)
      .slice(4, 0, strided.window.width.kernel)
      .assign(source.weights);
  return padded.reshape({strided.out_channels, strided.in_channels, height, 2, width, 2})
      .transpose({0, 3, 5, 1, 2, 4})
      .reshape(dense.weights_shape());
}

class SpaceToDepthDriver final : public ConvolutionDriver {
 public:
  SpaceToDepthDriver(const LayerSource& source,
                     const std::function<SharedDriver(const LayerSource&)>& make_dense)
      : strided_(source.shape.geometry),
        squares_(space_to_depth(strided_)),
        workers_(workers_for(squares_.input_pixels() * squares_.in_channels, source.shape.threads)),
        weights_(source.shared("squares", [&] { return weights_of_squares(source, squares_); })) {
    LayerSource dense = source;
    dense.shape.geometry = squares_;
    dense.weights = *weights_;
    dense_ = make_dense(dense);
  }

  size_t scratch_bytes() const override { return image_bytes() + dense_->scratch_bytes(); }
  size_t weight_bytes() const override { return dense_->weight_bytes(); }

  void run(const ConvolutionData& data) const override {
    auto* image = reinterpret_cast<float*>(data.scratch);
    parallel_for(squares_.batch * squares_.window.height.input, workers_,
                 [&](int64_t row, int /*worker*/) { gather_row(data.input, row, image); });
    dense_->run({image, data.output, data.scratch + image_bytes(), data.residual});
  }

 private:
  int64_t image_bytes() const {
    return round_up(squares_.input_pixels() * squares_.in_channels * kWordBytes, kAlignment);
  }

  /// `row` counts through the whole batch.
  void gather_row(const float* input, int64_t row, float* image) const {
    const auto& [height, width] = strided_.window;
    const int64_t channels = strided_.in_channels;
    const int64_t rows = squares_.window.height.input;
    const int64_t columns = 2 * squares_.window.width.input;
    float* line = image + row * 2 * columns * channels;
    std::fill_n(line, 2 * columns * channels, 0.0F);
    const int64_t first = std::clamp<int64_t>(width.pad_begin, 0, columns);
    const int64_t end = std::clamp<int64_t>(width.pad_begin + width.input, first, columns);
    for (const int64_t half : {0, 1}) {
      const int64_t y = row % rows * 2 + half - height.pad_begin;
      if (y < 0 || y >= height.input) continue;
      const float* pixels = input + (row / rows * height.input + y) * width.input * channels;
      // By channel first, since such layers mostly have three.
      for (int64_t channel = 0; channel < channels; ++channel) {
        for (int64_t x = first; x < end; ++x) {
          line[(2 * (x & ~1) + 2 * half + (x & 1)) * channels + channel] =
              pixels[(x - width.pad_begin) * channels + channel];
        }
      }
    }
  }

  ConvolutionGeometry strided_;
  ConvolutionGeometry squares_;
  int workers_;
  std::shared_ptr<const Tensor> weights_;  // Held so that other shapes find them, and what follows.
  SharedDriver dense_;
};

}  // namespace

ConvolutionGeometry space_to_depth(const ConvolutionGeometry& strided) {
  return {strided.batch, 4 * strided.in_channels, strided.out_channels, 1,
          {axis_of_pairs(strided.window.height), axis_of_pairs(strided.window.width)}};
}

SharedDriver make_space_to_depth(const LayerSource& source,
                                 const std::function<SharedDriver(const LayerSource&)>& make_dense) {
  return std::make_shared<SpaceToDepthDriver>(source, make_dense);
}

}  // namespace assay
