#include <algorithm>
#include <array>
#include <cmath>

#include "engine/kernels/drivers/quantized_values.h"
#include "engine/kernels/drivers/space_to_depth.h"
#include "engine/kernels/drivers/transform_driver.h"
#include "engine/kernels/drivers/vector_path.h"

namespace assay {
namespace {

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

/// The same for a 3×3 kernel in int8, times 2 or 24 to make whole numbers of it.
std::vector<float> integer_kernel_transform(int64_t side) {
  if (side == 4) return {-2, 0, 0, 1, 1, 1, 1, -1, 1, 0, 0, 2};
  // The last row lacks a factor of 4, which the output transform has instead.
  return {6, 0, 0, -4, -4, -4, -4, 4, -4, 1, 2, 4, 1, -2, 4, 0, 0, 6};
}

/// Whether 64 times any sum that these quantised weights can give fits in 32 bits, as a side of 6
/// needs. Any 115 channels do, and trained weights do up to about a thousand.
bool has_small_sums(std::span<const float> filter) {
  int64_t positive = 0;
  int64_t negative = 0;
  for (const float weight : filter) {
    positive += std::max(static_cast<int32_t>(weight), 0);
    negative += std::max(-static_cast<int32_t>(weight), 0);
  }
  return 64 * kQuantizedMax * std::max(positive, negative) <= INT32_MAX;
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

/// Calls `use(position, input channel, values for each output channel)`, input by input.
template <class Use>
void transform_kernels(const Tensor& weights, const std::vector<float>& matrix, const Use& use) {
  const int64_t kernel = weights.shape().back();
  const int64_t side = std::ssize(matrix) / kernel;
  const int64_t outputs = weights.shape()[0];
  const Tensor by_input = weights.transpose({1, 2, 3, 4, 0});
  std::vector<float> line(kernel * outputs);
  std::vector<float> values(outputs);
  for (int64_t input = 0; input < by_input.shape()[0]; ++input) {
    const Tensor taps = by_input.row(input).contiguous();
    for (int64_t y = 0; y < side; ++y) {
      combine_rows(&matrix[y * kernel], kernel, taps.data<float>(), std::ssize(line),
                   std::ssize(line), line.data());
      for (int64_t x = 0; x < side; ++x) {
        combine_rows(&matrix[x * kernel], kernel, line.data(), outputs, outputs, values.data());
        use(y * side + x, input, values);
      }
    }
  }
}

// For transforms of `side` × `side` points. In int8 they are whole numbers, in pairs of int16,
// and there are none if their sums could overflow.
TransformedWeights winograd_weights(const LayerSource& source, int64_t side) {
  const int64_t inputs = source.shape.geometry.group_inputs();
  const int64_t outputs = source.shape.geometry.out_channels;
  if (!is_quantized(source.shape.scheme)) {
    TransformedWeights weights(side * side, inputs, source.shape);
    transform_kernels(source.weights, kernel_transform(side, source.weights.shape().back()),
                      [&](int64_t position, int64_t input, const std::vector<float>& values) {
                        weights.set_row(position, input, values.data());
                      });
    return weights;
  }
  TransformedWeights weights(side * side, ceil_div(inputs, 2), source.shape);
  Tensor integers = source.weights.cast(DType::Float32).clone();
  for (int64_t channel = 0; channel < outputs; ++channel) {
    weights.scales.push_back(
        source.quantize_filter(integers.row(channel).values<float>(), channel));
    if (side > 4 && !has_small_sums(integers.row(channel).values<float>()))
      return {0, 0, source.shape};
  }
  std::vector<int16_t> pairs(side * side * 2 * outputs);
  transform_kernels(integers, integer_kernel_transform(side),
                    [&](int64_t position, int64_t input, const std::vector<float>& values) {
                      int16_t* row = &pairs[position * 2 * outputs];
                      for (int64_t i = 0; i < outputs; ++i) {
                        if (input % 2 == 0) row[2 * i + 1] = 0;
                        row[2 * i + input % 2] = static_cast<int16_t>(values[i]);
                      }
                      if (input % 2 == 1 || input == inputs - 1)
                        weights.set_row(position, input / 2, row);
                    });
  return weights;
}

int64_t winograd_side(const ConvolutionGeometry& geometry, TileSize tile) {
  return tile.width + geometry.window.width.kernel - 1;
}

TransformShape winograd_shape(const LayerShape& layer, TileSize tile) {
  const int64_t side = winograd_side(layer.geometry, tile);
  return {tile,
          side * side,
          ceil_div(layer.geometry.group_inputs(), multiplies_integers(layer.scheme, 8) ? 2 : 1),
          1,
          0,
          layer.geometry.groups};
}

class WinogradDriver final : public TransformDriver {
 public:
  WinogradDriver(const LayerSource& source, TileSize tile,
                 std::shared_ptr<const TransformedWeights> weights)
      : TransformDriver(source, winograd_shape(source.shape, tile), std::move(weights)),
        side_(winograd_side(source.shape.geometry, tile)),
        outputs_(tile.width),
        links_(source.options->links),
        padding_(source.shape.geometry.in_channels * kWordBytes + kMaxLanes,
                 links_.reads_quantized ? source.options->input_quantization.zero_point : 0) {}

 private:
  bool transform_input(const TileGrid::Tile& tile, Share channels, const ConvolutionData& data,
                       float* target, float* /*scratch*/) const override {
    std::array<const void*, size_t{kMaxWinogradSide} * kMaxWinogradSide> pixels;
    std::fill_n(pixels.begin(), side_ * side_, padding_.data());
    const auto* input = links_.reads_quantized ? data.quantized_input
                                               : reinterpret_cast<const std::byte*>(data.input);
    const int64_t value_bytes = links_.reads_quantized ? 1 : kWordBytes;
    const int64_t row_stride = grid().input_row_stride();
    const int64_t column_stride = grid().input_column_stride();
    for (int64_t y = tile.rows.begin; y < tile.rows.end; ++y) {
      for (int64_t x = tile.columns.begin; x < tile.columns.end; ++x) {
        pixels[y * side_ + x] =
            input +
            (tile.input_offset + channels.first + y * row_stride + x * column_stride) * value_bytes;
      }
    }
    const WinogradInputTask task{side_, pixels.data(), channels.count, target,
                                 split().input_position_stride};
    if (!weights().scales.empty())
      return path().winograd_quantized_input({task, links_.reads_quantized,
                                              input_inverse_scale(data),
                                              data.quantization.zero_point, data.multipliers});
    path().winograd_input(task);
    return false;
  }

  void transform_output(const TileGrid::Tile& tile, const float* source, Share channels,
                        const ConvolutionData& data, float* /*scratch*/) const override {
    const int64_t first = tile.output_offset + channels.first;
    const QuantizedResults quantized(data);
    const auto interpolate =
        weights().scales.empty() ? path().winograd_output : path().winograd_quantized_output;
    interpolate({side_, outputs_, source, split().product_position_stride, channels.count,
                 tables().epilogue(data.quantization, channels.first),
                 links_.output ? nullptr : data.output + first, residual_from(data.residual, first),
                 tile.rows.outputs, tile.columns.outputs, grid().output_row_stride(),
                 grid().output_column_stride(), quantized.from(first),
                 residual_from(data.quantized_residual, first)});
  }

  int64_t side_;
  int64_t outputs_;
  QuantizedLinks links_;
  std::vector<uint8_t> padding_;  ///< One pixel of zeros, as floats or as quantised values.
};

bool is_strided(const ConvolutionGeometry& geometry) { return geometry.window.width.stride > 1; }

SharedDriver make_winograd(const LayerSource& source, TileSize tile) {
  if (is_strided(source.shape.geometry))
    return make_space_to_depth(
        source, [&](const LayerSource& dense) { return make_winograd(dense, tile); });
  const int64_t side = winograd_side(source.shape.geometry, tile);
  auto weights = source.shared(fmt::format("winograd {}", side),
                               [&] { return winograd_weights(source, side); });
  if (weights->bytes() == 0) return make_winograd(source, {2, 2});
  return std::make_shared<WinogradDriver>(source, tile, std::move(weights));
}

ConvolutionWork winograd_work(const LayerShape& layer, TileSize tile) {
  if (is_strided(layer.geometry)) {
    const ConvolutionGeometry dense = space_to_depth(layer.geometry);
    ConvolutionWork work = winograd_work({dense, layer.scheme, layer.path, layer.threads}, tile);
    work.copied_vectors += static_cast<double>(2 * dense.input_pixels() *
                                               ceil_div(dense.in_channels / 2, layer.path->lanes)) /
                           work.workers;
    return work;
  }
  auto [work, input_vectors, output_vectors] = transform_work(layer, winograd_shape(layer, tile));
  const int64_t side = winograd_side(layer.geometry, tile);
  const int64_t pairs = side / 2 - 1;
  // A line's arithmetic, loads and stores, times the lines in a tile.
  const int64_t quantizing = multiplies_integers(layer.scheme, 8) ? 5 : 0;
  const int64_t input_steps = (2 * pairs * (pairs + 1) + (2 + quantizing) * side) * 2 * side;
  const int64_t output_steps =
      (pairs * (2 + tile.width) + side + 2 * tile.width) * (side + tile.width);
  work.transform_steps = input_vectors * static_cast<double>(input_steps) +
                         output_vectors * static_cast<double>(output_steps);
  return work;
}

std::vector<TileSize> winograd_tiles(const ConvolutionGeometry& geometry, Scheme scheme) {
  if (is_strided(geometry)) return winograd_tiles(space_to_depth(geometry), scheme);
  std::vector<TileSize> tiles;
  for (const int64_t outputs : {4, 2, 6}) {
    const int64_t side = winograd_side(geometry, {outputs, outputs});
    if (side > kMaxWinogradSide || (multiplies_integers(scheme, 8) && outputs > 4)) continue;
    const int64_t bytes =
        side * side * geometry.group_inputs() * geometry.out_channels * kWordBytes;
    if (bytes <= kMaxTransformedBytes) tiles.push_back({outputs, outputs});
  }
  return tiles;
}

std::string winograd_obstacle(const ConvolutionGeometry& geometry, Scheme scheme) {
  const auto& [height, width] = geometry.window;
  if (height.kernel != width.kernel || width.kernel % 2 == 0 || width.kernel < 3 ||
      width.kernel >= kMaxWinogradSide) {
    return "the kernel is not 3×3, 5×5 or 7×7";
  }
  const auto halves = [](const WindowAxis& axis) {
    return axis.stride == 2 && axis.dilation == 1 && axis.kernel > 3;
  };
  const bool has_squares =
      halves(height) && halves(width) && geometry.groups == 1 && !is_quantized(scheme);
  if ((height.stride != 1 || width.stride != 1) && !has_squares) return "the stride is not 1";
  if (geometry.groups != 1 && (is_quantized(scheme) || geometry.is_depthwise() ||
                               geometry.group_outputs() % kMaxLanes != 0))
    return "the layer has groups";
  if (multiplies_integers(scheme, 16)) return "its transforms would not fit in 16-bit integers";
  if (multiplies_integers(scheme, 8)) {
    if (width.kernel != 3) return "only its 3×3 form is exact in integers";
    // 2×2 tiles, which any others fall back on, compute four times each sum.
    if (4 * geometry.taps() * geometry.in_channels > kMaxInt8Terms)
      return "its sums could overflow 32 bits";
  }
  if (winograd_tiles(geometry, scheme).empty()) return "the transformed weights would be too large";
  return {};
}

}  // namespace

AlgorithmEntry winograd_algorithm() {
  return {ConvolutionAlgorithm::Winograd, winograd_work, make_winograd, winograd_obstacle,
          winograd_tiles};
}

}  // namespace assay
