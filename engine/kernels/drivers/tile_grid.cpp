#include "engine/kernels/drivers/tile_grid.h"

#include <algorithm>

#include "assay/core/aligned_buffer.h"

namespace assay {
namespace {

std::vector<TileGrid::Span> tile_spans(const WindowAxis& axis, int64_t outputs_per_tile) {
  const int64_t step = axis.dilation;
  std::vector<TileGrid::Span> spans;
  for (int64_t start = 0; start < axis.output; start += outputs_per_tile * step) {
    for (int64_t first = start; first < std::min(start + step, axis.output); ++first) {
      const int64_t outputs = std::min(ceil_div(axis.output - first, step), outputs_per_tile);
      const int64_t input = first - axis.pad_begin;
      const auto inputs_before = [&](int64_t limit) {
        return std::min(ceil_div(std::max<int64_t>(limit - input, 0), step),
                        outputs + axis.kernel - 1);
      };
      spans.push_back({first, outputs, input, inputs_before(0), inputs_before(axis.input)});
    }
  }
  return spans;
}

}  // namespace

TileGrid::TileGrid(const ConvolutionGeometry& geometry, TileSize tile)
    : geometry_(geometry),
      rows_(tile_spans(geometry.window.height, tile.height)),
      columns_(tile_spans(geometry.window.width, tile.width)) {}

int64_t TileGrid::count(const WindowAxis& axis, int64_t outputs_per_tile) {
  const int64_t period = outputs_per_tile * axis.dilation;
  return axis.output / period * axis.dilation + std::min(axis.output % period, axis.dilation);
}

int64_t TileGrid::count(const ConvolutionGeometry& geometry, TileSize tile) {
  return geometry.batch * count(geometry.window.height, tile.height) *
         count(geometry.window.width, tile.width);
}

TileGrid::Tile TileGrid::operator[](int64_t index) const {
  const auto& [height, width] = geometry_.window;
  const int64_t line = index / std::ssize(columns_);
  const int64_t image = line / std::ssize(rows_);
  const Span& rows = rows_[line % std::ssize(rows_)];
  const Span& columns = columns_[index % std::ssize(columns_)];
  return {rows, columns,
          ((image * height.input + rows.first_input) * width.input + columns.first_input) *
              geometry_.in_channels,
          ((image * height.output + rows.first_output) * width.output + columns.first_output) *
              geometry_.out_channels};
}

}  // namespace assay
