#include <algorithm>
#include <array>

#include "assay/kernels/drivers/levels.h"
#include "assay/kernels/drivers/transform_driver.h"
#include "assay/kernels/drivers/winograd_points.h"
#include "assay/kernels/drivers/winograd_weights.h"

namespace assay {
namespace {

int64_t winograd_side(const ConvolutionGeometry& geometry, TileSize tile) {
  return tile.width + geometry.window.width.kernel - 1;
}

TransformShape winograd_shape(const LayerShape& layer, TileSize tile) {
  const int64_t side = winograd_side(layer.geometry, tile);
  return {tile, side * side,
          ceil_div(layer.geometry.in_channels, multiplies_integers(layer.scheme, 8) ? 2 : 1)};
}

class WinogradDriver final : public TransformDriver {
 public:
  WinogradDriver(const LayerSource& source, TileSize tile, int64_t side)
      : TransformDriver(source, winograd_shape(source.shape, tile),
                        source.shared(fmt::format("winograd {}", side),
                                      [&] { return winograd_weights(source, side); })),
        side_(side),
        outputs_(tile.width),
        links_(source.options->links),
        padding_(source.shape.geometry.in_channels * kWordBytes + kMaxLanes,
                 links_.reads_levels ? source.options->input_quantization.zero_point : 0) {}

 private:
  bool transform_input(const TileGrid::Tile& tile, const ConvolutionData& data, float* target,
                       float* /*scratch*/) const override {
    std::array<const void*, size_t{kMaxWinogradSide} * kMaxWinogradSide> pixels;
    std::fill_n(pixels.begin(), side_ * side_, padding_.data());
    const auto* input =
        links_.reads_levels ? data.input_levels : reinterpret_cast<const std::byte*>(data.input);
    const int64_t value_bytes = links_.reads_levels ? 1 : kWordBytes;
    const int64_t row_stride = grid().input_row_stride();
    const int64_t column_stride = grid().input_column_stride();
    for (int64_t y = tile.rows.begin; y < tile.rows.end; ++y) {
      for (int64_t x = tile.columns.begin; x < tile.columns.end; ++x) {
        pixels[y * side_ + x] =
            input + (tile.input_offset + y * row_stride + x * column_stride) * value_bytes;
      }
    }
    const WinogradInputTask task{side_, pixels.data(), grid().geometry().in_channels, target,
                                 split().input_position_stride};
    if (!weights().scales.empty())
      return path().winograd_levels({task, links_.reads_levels, inverse_scale(data.quantization),
                                     data.quantization.zero_point, data.multipliers});
    path().winograd_input(task);
    return false;
  }

  void transform_output(const TileGrid::Tile& tile, const float* source, Share channels,
                        const ConvolutionData& data, float* /*scratch*/) const override {
    const int64_t first = tile.output_offset + channels.first;
    WinogradOutputTask task{side_,
                            outputs_,
                            source,
                            split().product_position_stride,
                            channels.count,
                            tables().epilogue(data.quantization, channels.first),
                            nullptr,
                            residual_from(data.residual, first),
                            tile.rows.outputs,
                            tile.columns.outputs,
                            grid().output_row_stride(),
                            grid().output_column_stride(),
                            grid().output_row_stride(),
                            grid().output_column_stride()};
    if (!links_.output) {
      task.output = data.output + first;
      path().winograd_output(task);
      return;
    }
    std::array<float, 4 * TransformedWeights::kChunkColumns> results;  // An int8 tile is 2×2.
    task.output = results.data();
    task.column_stride = channels.count;
    task.row_stride = 2 * channels.count;
    path().winograd_output(task);
    for (int64_t y = 0; y < task.rows; ++y) {
      write_levels(path(),
                   {&results[y * task.row_stride], task.column_stride,
                    first + y * grid().output_row_stride(), grid().output_column_stride(),
                    task.columns, channels.count},
                   *links_.output, data);
    }
  }

  int64_t side_;
  int64_t outputs_;
  LevelLinks links_;
  std::vector<uint8_t> padding_;  ///< One pixel of zeros, as floats or as levels.
};

SharedDriver make_winograd(const LayerSource& source, TileSize tile) {
  return std::make_shared<WinogradDriver>(source, tile, winograd_side(source.shape.geometry, tile));
}

ConvolutionWork winograd_work(const LayerShape& layer, TileSize tile) {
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
  std::vector<TileSize> tiles;
  for (const int64_t outputs : {4, 2, 6}) {
    const int64_t side = winograd_side(geometry, {outputs, outputs});
    if (side > kMaxWinogradSide || (multiplies_integers(scheme, 8) && outputs > 2)) continue;
    const int64_t bytes = side * side * geometry.in_channels * geometry.out_channels * kWordBytes;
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
  if (height.stride != 1 || width.stride != 1) return "the stride is not 1";
  if (geometry.groups != 1) return "the layer has groups";
  if (multiplies_integers(scheme, 16)) return "its transforms would not fit in 16-bit integers";
  if (multiplies_integers(scheme, 8)) {
    if (width.kernel != 3) return "only its 3×3 form is exact in integers";
    // It computes four times each sum.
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
