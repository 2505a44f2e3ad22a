#include <algorithm>
#include <array>
#include <cmath>

#include "assay/kernels/drivers/transform_driver.h"
#include "assay/kernels/drivers/winograd_points.h"

namespace assay {
namespace {

int64_t winograd_side(const ConvolutionGeometry& geometry, TileSize tile) {
  return tile.width + geometry.window.width.kernel - 1;
}

TransformShape winograd_shape(const ConvolutionGeometry& geometry, TileSize tile) {
  const int64_t side = winograd_side(geometry, tile);
  return {tile, side * side, geometry.in_channels};
}

/// Row by row, the matrix that evaluates a kernel at each point, and divides by the factor that the
/// input transform leaves there.
std::vector<float> kernel_transform(int64_t side, int64_t kernel) {
  std::vector<double> points{0};
  for (int64_t pair = 0; pair < side / 2 - 1; ++pair) {
    const double point = kWinogradPoints[side / 2 - 2][pair];
    points.insert(points.end(), {point, -point});
  }
  std::vector<float> matrix(side * kernel);
  for (int64_t row = 0; row < side - 1; ++row) {
    double factor = 1;
    for (const double other : points) factor *= other == points[row] ? 1 : points[row] - other;
    for (int64_t tap = 0; tap < kernel; ++tap) {
      matrix[row * kernel + tap] = static_cast<float>(std::pow(points[row], tap) / factor);
    }
  }
  matrix.back() = 1;
  return matrix;
}

/// The sum of `count` rows of `length` floats, `stride` apart, each times its factor.
void combine_rows(const float* factors, int64_t count, const float* rows, int64_t stride,
                  int64_t length, float* sum) {
  std::fill_n(sum, length, 0.0F);
  for (int64_t row = 0; row < count; ++row) {
    const float factor = factors[row];
    for (int64_t i = 0; i < length; ++i) sum[i] += factor * rows[row * stride + i];
  }
}

TransformedWeights winograd_weights(const LayerSource& source, int64_t side) {
  const ConvolutionGeometry& geometry = source.shape.geometry;
  const int64_t kernel = geometry.window.width.kernel;
  const int64_t outputs = geometry.out_channels;
  const std::vector<float> matrix = kernel_transform(side, kernel);
  const Tensor by_input = source.weights.transpose({1, 2, 3, 4, 0});
  TransformedWeights weights(side * side, geometry.in_channels, outputs, *source.shape.path);
  std::vector<float> line(kernel * outputs);
  std::vector<float> values(outputs);
  for (int64_t input = 0; input < geometry.in_channels; ++input) {
    const Tensor taps = by_input.row(input).contiguous();
    for (int64_t y = 0; y < side; ++y) {
      combine_rows(&matrix[y * kernel], kernel, taps.data<float>(), std::ssize(line),
                   std::ssize(line), line.data());
      for (int64_t x = 0; x < side; ++x) {
        combine_rows(&matrix[x * kernel], kernel, line.data(), outputs, outputs, values.data());
        weights.set_row(y * side + x, input, values.data());
      }
    }
  }
  return weights;
}

class WinogradDriver final : public TransformDriver {
 public:
  WinogradDriver(const LayerSource& source, TileSize tile, int64_t side)
      : TransformDriver(source, winograd_shape(source.shape.geometry, tile),
                        source.shared(fmt::format("winograd {}", side),
                                      [&] { return winograd_weights(source, side); })),
        side_(side),
        outputs_(tile.width),
        padding_(source.shape.geometry.in_channels) {}

 private:
  void transform_input(const TileGrid::Tile& tile, const float* input, float* target,
                       float* /*scratch*/) const override {
    std::array<const float*, size_t{kMaxWinogradSide} * kMaxWinogradSide> pixels;
    std::fill_n(pixels.begin(), side_ * side_, padding_.data());
    const int64_t row_stride = grid().input_row_stride();
    const int64_t column_stride = grid().input_column_stride();
    for (int64_t y = tile.rows.begin; y < tile.rows.end; ++y) {
      for (int64_t x = tile.columns.begin; x < tile.columns.end; ++x) {
        pixels[y * side_ + x] = input + (tile.input_offset + y * row_stride + x * column_stride);
      }
    }
    path().winograd_input(
        {side_, pixels.data(), std::ssize(padding_), target, split().input_position_stride});
  }

  void transform_output(const TileGrid::Tile& tile, const float* source, Share channels,
                        const ConvolutionData& data, float* /*scratch*/) const override {
    const int64_t first = tile.output_offset + channels.first;
    path().winograd_output(
        {side_, outputs_, source, split().product_position_stride, channels.count,
         bias() + channels.first, activation(), data.output + first,
         data.residual == nullptr ? nullptr : data.residual + first, tile.rows.outputs,
         tile.columns.outputs, grid().output_row_stride(), grid().output_column_stride()});
  }

  int64_t side_;
  int64_t outputs_;
  std::vector<float> padding_;  ///< One pixel of zeros.
};

SharedDriver make_winograd(const LayerSource& source, TileSize tile) {
  return std::make_shared<WinogradDriver>(source, tile, winograd_side(source.shape.geometry, tile));
}

ConvolutionWork winograd_work(const LayerShape& layer, TileSize tile) {
  auto [work, input_vectors, output_vectors] =
      transform_work(layer, winograd_shape(layer.geometry, tile));
  const int64_t side = winograd_side(layer.geometry, tile);
  const int64_t pairs = side / 2 - 1;
  // A line's arithmetic, loads and stores, times the lines in a tile.
  const int64_t input_steps = (2 * pairs * (pairs + 1) + 2 * side) * 2 * side;
  const int64_t output_steps =
      (pairs * (2 + tile.width) + side + 2 * tile.width) * (side + tile.width);
  work.transform_steps = input_vectors * static_cast<double>(input_steps) +
                         output_vectors * static_cast<double>(output_steps);
  return work;
}

std::vector<TileSize> winograd_tiles(const ConvolutionGeometry& geometry) {
  std::vector<TileSize> tiles;
  for (const int64_t outputs : {4, 2, 6}) {
    const int64_t side = winograd_side(geometry, {outputs, outputs});
    if (side > kMaxWinogradSide) continue;
    const int64_t bytes = side * side * geometry.in_channels * geometry.out_channels * kWordBytes;
    if (bytes <= kMaxTransformedBytes) tiles.push_back({outputs, outputs});
  }
  return tiles;
}

std::string winograd_obstacle(const ConvolutionGeometry& geometry, Scheme scheme) {
  const auto& [height, width] = geometry.window;
  if (scheme != Scheme::Fp32) return "its transforms are not exact in integers";
  if (height.kernel != width.kernel || width.kernel % 2 == 0 || width.kernel < 3 ||
      width.kernel >= kMaxWinogradSide) {
    return "the kernel is not 3×3, 5×5 or 7×7";
  }
  if (height.stride != 1 || width.stride != 1) return "the stride is not 1";
  if (geometry.groups != 1) return "the layer has groups";
  if (winograd_tiles(geometry).empty()) return "the transformed weights would be too large";
  return {};
}

}  // namespace

AlgorithmEntry winograd_algorithm() {
  return {ConvolutionAlgorithm::Winograd, winograd_work, make_winograd, winograd_obstacle,
          winograd_tiles};
}

}  // namespace assay
