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
      : path_(source.shape.path),
        strided_(source.shape.geometry),
        squares_(space_to_depth(strided_)),
        workers_(workers_for(squares_.input_pixels() * squares_.in_channels, source.shape.threads)),
        weights_(source.shared("squares", [&] { return weights_of_squares(source, squares_); })) {
    LayerSource dense = source;
    dense.shape.geometry = squares_;
    dense.weights = *weights_;
    dense_ = make_dense(dense);
    for (int64_t half = 0; half < 2 * squares_.window.width.input; ++half)
      half_offsets_.push_back(half % 2 * row_floats() + half / 2 * 2 * strided_.in_channels);
  }

  size_t scratch_bytes() const override {
    return image_bytes() + std::max<size_t>(dense_->scratch_bytes(), workers_ * worker_bytes());
  }
  size_t weight_bytes() const override { return dense_->weight_bytes(); }

  void run(const ConvolutionData& data) const override {
    auto* image = reinterpret_cast<float*>(data.scratch);
    parallel_for(squares_.batch * squares_.window.height.input, workers_,
                 [&](int64_t row, int worker) {
                   std::byte* own = data.scratch + image_bytes() + worker * worker_bytes();
                   gather_row(data.input, row, reinterpret_cast<float*>(own), image);
                 });
    dense_->run({image, data.output, data.scratch + image_bytes(), data.residual});
  }

 private:
  int64_t image_bytes() const {
    return round_up(squares_.input_pixels() * squares_.in_channels * kWordBytes, kAlignment);
  }

  /// Of a row of the input, with its padding.
  int64_t row_floats() const { return 2 * squares_.window.width.input * strided_.in_channels; }
  int64_t worker_bytes() const {
    return round_up((4 * row_floats() + kMaxLanes) * kWordBytes, kAlignment);
  }

  /// `row` counts through the whole batch.
  void gather_row(const float* input, int64_t row, float* scratch, float* image) const {
    const auto& [height, width] = strided_.window;
    const int64_t channels = strided_.in_channels;
    const int64_t rows = squares_.window.height.input;
    const int64_t first = std::min(width.pad_begin * channels, row_floats());
    const int64_t length = std::min(width.input * channels, row_floats() - first);
    std::fill_n(scratch, 2 * row_floats(), 0.0F);
    for (const int64_t half : {0, 1}) {
      const int64_t y = row % rows * 2 + half - height.pad_begin;
      if (y < 0 || y >= height.input) continue;
      std::copy_n(input + (row / rows * height.input + y) * width.input * channels, length,
                  scratch + half * row_floats() + first);
    }
    // Not straight into the image, since gathering writes past its end, into another worker's row.
    float* line = scratch + 2 * row_floats();
    path_->gather(
        {scratch, half_offsets_.data(), std::ssize(half_offsets_), 2 * channels, 1, line});
    std::copy_n(line, 2 * row_floats(), image + row * 2 * row_floats());
  }

  const VectorPath* path_;
  ConvolutionGeometry strided_;
  ConvolutionGeometry squares_;
  int workers_;
  std::shared_ptr<const Tensor> weights_;  // Held so that other shapes find them, and what follows.
  SharedDriver dense_;
  std::vector<int64_t> half_offsets_;  // Of each half of each square, in two padded rows.
};

}  // namespace

ConvolutionGeometry space_to_depth(const ConvolutionGeometry& strided) {
  return {strided.batch,
          4 * strided.in_channels,
          strided.out_channels,
          1,
          {axis_of_pairs(strided.window.height), axis_of_pairs(strided.window.width)}};
}

SharedDriver make_space_to_depth(
    const LayerSource& source, const std::function<SharedDriver(const LayerSource&)>& make_dense) {
  return std::make_shared<SpaceToDepthDriver>(source, make_dense);
}

}  // namespace assay
