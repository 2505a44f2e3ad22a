#include "engine/kernels/drivers/transform_driver.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <numeric>

#include "assay/core/aligned_buffer.h"
#include "assay/core/parallel.h"
#include "engine/kernels/drivers/product_driver.h"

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

constexpr int64_t kLineFloats = kAlignment / sizeof(float);
/// A block's transformed inputs and products should stay in the second-level cache.
constexpr int64_t kTransformBlockBytes = 320 << 10;
/// Every block reads all the weights. It takes this many rows to hide that when they come from the
/// last cache, and when they are too large for it.
constexpr int64_t kRowsForCachedWeights = 18;
constexpr int64_t kRowsForLargeWeights = 72;
constexpr int64_t kLargeWeightBytes = 4 << 20;

/// With so few rows, the second-level cache is kept busy by the weights that arrive from memory.
/// They are then multiplied in pieces that stay in the first.
constexpr int64_t kMostStreamingRows = 4 * kTileRows;
constexpr int64_t kStreamedPieceBytes = 16 << 10;

/// An odd number of cache lines, so that a tile's positions fall into different sets.
int64_t staggered(int64_t floats) { return (ceil_div(floats, kLineFloats) | 1) * kLineFloats; }

int64_t transformed_bytes(const LayerShape& layer, const TransformShape& transform) {
  return transform.positions * transform.depth *
         round_up(layer.geometry.out_channels, layer.path->lanes) * kWordBytes;
}

int64_t groups_in_a_chunk(const LayerShape& layer, const TransformShape& transform) {
  constexpr int64_t kColumns = TransformedWeights::kChunkColumns;
  const int64_t outputs = layer.geometry.out_channels / transform.groups;
  // A chunk may start this far into a group.
  const int64_t lead = outputs - std::gcd(outputs, kColumns);
  return std::min(ceil_div(lead + kColumns, outputs), transform.groups);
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

TransformedWeights::TransformedWeights(int64_t positions, int64_t depth, const LayerShape& layer) {
  const VectorPath& path = *layer.path;
  const int64_t columns = layer.geometry.out_channels;
  int64_t words = 0;
  for (int64_t channel = 0; channel < columns;) {
    Chunk& chunk = chunks_.emplace_back();
    for (const int64_t end = std::min(channel + kChunkColumns, columns); channel < end;) {
      const int64_t group = channel / layer.geometry.group_outputs();
      const int64_t group_end = std::min((group + 1) * layer.geometry.group_outputs(), end);
      for (const int64_t count :
           panel_columns(group_end - channel, path, transform_product(layer))) {
        const int64_t width = round_up(count, path.lanes);
        chunk.panels.push_back({group, channel, count, width, words + chunk.position_words});
        chunk.position_words += width * depth;
        channel += count;
      }
    }
    words += positions * chunk.position_words;
  }
  words_ = AlignedBuffer(words * kWordBytes);
  std::memset(words_.data(), 0, words_.size());
}

void TransformedWeights::set_row(int64_t position, int64_t row, const void* words) {
  for (const Chunk& chunk : chunks_) {
    for (const Panel& panel : chunk.panels) {
      const int64_t word = panel.offset + position * chunk.position_words + row * panel.width;
      std::memcpy(words_.data() + word * kWordBytes,
                  static_cast<const std::byte*>(words) + panel.channel * kWordBytes,
                  panel.columns * kWordBytes);
    }
  }
}

TransformSplit::TransformSplit(const LayerShape& layer, const TransformShape& transform)
    : tiles(TileGrid::count(layer.geometry, transform.tile)),
      input_tile_stride(round_up(groups_in_a_chunk(layer, transform) * transform.depth +
                                     (transform.rows - 1) * transform.row_step,
                                 layer.path->lanes)),
      product_row_stride(std::min(round_up(layer.geometry.out_channels, layer.path->lanes),
                                  TransformedWeights::kChunkColumns)) {
  const int64_t weight_bytes = transformed_bytes(layer, transform);
  workers = workers_for(
      padded_rows(tiles * transform.rows) * (weight_bytes / kWordBytes / layer.path->lanes),
      layer.threads);
  const int64_t tile_bytes =
      transform.positions * (input_tile_stride + transform.rows * product_row_stride) * kWordBytes;
  const int64_t least_rows =
      weight_bytes > kLargeWeightBytes ? kRowsForLargeWeights : kRowsForCachedWeights;
  const int64_t grain = kTileRows / transform.rows;
  const int64_t wanted =
      std::max(kTransformBlockBytes / tile_bytes / grain * grain, least_rows / transform.rows);
  blocks = ceil_div(tiles, wanted);
  // With few blocks, workers divide the weights, and each transforms the inputs for itself.
  if (blocks < workers) {
    const int64_t chunks = ceil_div(layer.geometry.out_channels, TransformedWeights::kChunkColumns);
    const int64_t parts = workers / blocks;
    constexpr int64_t kManyChunks = 4;
    channel_parts = chunks >= kManyChunks * parts ? parts : std::gcd(chunks, parts);
  }
  blocks = std::min(round_up(blocks, ceil_div(workers, channel_parts)), tiles);
  block_tiles = ceil_div(tiles, blocks);
  input_position_stride = staggered(block_tiles * input_tile_stride);
  product_position_stride = staggered(block_tiles * transform.rows * product_row_stride);
}

TransformWork transform_work(const LayerShape& layer, const TransformShape& transform) {
  const TransformSplit split(layer, transform);
  const int64_t lanes = layer.path->lanes;
  const auto tasks =
      static_cast<double>(ceil_div(split.blocks * split.channel_parts, split.workers));
  const double tiles = tasks * static_cast<double>(split.tiles) / static_cast<double>(split.blocks);
  const int64_t rows = padded_rows(split.block_tiles * transform.rows);
  const int64_t vectors =
      ceil_div(ceil_div(layer.geometry.out_channels, lanes), split.channel_parts);
  const double sums = tasks * static_cast<double>(transform.positions * rows * vectors);
  const auto weight_bytes = static_cast<double>(transformed_bytes(layer, transform));
  const auto block_bytes = static_cast<double>(
      transform.positions * (split.input_position_stride + split.product_position_stride) *
      kWordBytes);
  const double spilt = std::max(
      block_bytes + weight_bytes / static_cast<double>(split.channel_parts) - kTransformBlockBytes,
      0.0);
  const ConvolutionGeometry& geometry = layer.geometry;
  const auto activations = static_cast<double>((geometry.input_pixels() * geometry.in_channels +
                                                geometry.output_pixels() * geometry.out_channels) *
                                               kWordBytes);
  return {
      {.product_steps = sums * static_cast<double>(transform.depth) *
                        (geometry.group_outputs() <= lanes ? kNarrowPanelCost : 1),
       .result_vectors = sums,
       .pieces = tasks *
                 static_cast<double>(transform.positions *
                                     ceil_div(vectors * lanes,
                                              std::min(layer.path->panel_columns,
                                                       round_up(geometry.group_outputs(), lanes))) *
                                     (ceil_div(rows, kTileRows) + 1)),
       .streamed_bytes = tasks * spilt + activations / split.workers,
       .weight_bytes = weight_bytes,
       .workers = split.workers},
      tiles * static_cast<double>(ceil_div(
                  geometry.in_channels / (transform.groups > 1 ? split.channel_parts : 1), lanes)),
      tiles * static_cast<double>(vectors)};
}

TransformDriver::TransformDriver(const LayerSource& source, const TransformShape& transform,
                                 std::shared_ptr<const TransformedWeights> weights)
    : path_(source.shape.path),
      kernels_(transform_product(source.shape)),
      transform_(transform),
      grid_(source.shape.geometry, transform.tile),
      split_(source.shape, transform),
      weights_(std::move(weights)),
      tables_(source, weights_->scales),
      row_offsets_(split_.block_tiles * transform.rows) {
  for (int64_t row = 0; row < std::ssize(row_offsets_); ++row) {
    row_offsets_[row] = (row / transform.rows * split_.input_tile_stride +
                         row % transform.rows * transform.row_step) *
                        kWordBytes;
  }
}

Share TransformDriver::inputs_of(int64_t chunk) const {
  const std::vector<Panel>& panels = weights_->panels(chunk);
  const int64_t inputs = grid_.geometry().in_channels / transform_.groups;
  return {panels.front().group * inputs, (panels.back().group + 1 - panels.front().group) * inputs};
}

void TransformDriver::multiply(const float* inputs, int64_t tiles, int64_t chunk,
                               float* products) const {
  static constexpr std::array<std::byte, TransformedWeights::kChunkColumns * kWordBytes> kZeros{};
  const Epilogue epilogue{kZeros.data(), nullptr, nullptr, {}};
  const int64_t rows = tiles * transform_.rows;
  const std::vector<Panel>& panels = weights_->panels(chunk);
  for (int64_t position = 0; position < transform_.positions; ++position) {
    for (const Panel& panel : panels) {
      const int64_t word_bytes = panel.width * kWordBytes;
      const int64_t piece_words =
          rows <= kMostStreamingRows ? kStreamedPieceBytes / word_bytes : transform_.depth;
      const float* input = inputs + position * split_.input_position_stride +
                           (panel.group - panels.front().group) * transform_.depth;
      for (int64_t word = 0; word < transform_.depth; word += piece_words) {
        const WordRun run{word * kWordBytes, std::min(piece_words, transform_.depth - word)};
        kernels_.multiply({.input = reinterpret_cast<const std::byte*>(input),
                           .row_offsets = row_offsets_.data(),
                           .rows = rows,
                           .runs = &run,
                           .run_count = 1,
                           .panel = weights_->words(chunk, panel, position) + word * word_bytes,
                           .columns = panel.width,
                           .output = products + position * split_.product_position_stride +
                                     panel.channel - panels.front().channel,
                           .output_stride = split_.product_row_stride,
                           .resumes = word > 0,
                           .finishes = false,
                           .epilogue = &epilogue,
                           .channel = 0,
                           .prefetch_bytes = run.words * word_bytes});
      }
    }
  }
}

void TransformDriver::run(const ConvolutionData& data) const {
  parallel_for(split_.blocks * split_.channel_parts, split_.workers, [&](int64_t task, int worker) {
    float* inputs = reinterpret_cast<float*>(data.scratch) + worker * worker_floats();
    float* products = inputs + transform_.positions * split_.input_position_stride;
    float* scratch = products + transform_.positions * split_.product_position_stride;
    const Share tiles = share_of(split_.tiles, task % split_.blocks, split_.blocks);
    const Share chunks = share_of(weights_->chunks(), task / split_.blocks, split_.channel_parts);
    bool lost_nan = false;
    Share transformed{0, 0};
    for (int64_t chunk = chunks.first; chunk < chunks.first + chunks.count; ++chunk) {
      if (const Share read = inputs_of(chunk); read != transformed) {
        transformed = read;
        for (int64_t i = 0; i < tiles.count; ++i) {
          lost_nan |= transform_input(grid_[tiles.first + i], read, data,
                                      inputs + i * split_.input_tile_stride, scratch);
        }
      }
      multiply(inputs, tiles.count, chunk, products);
      const int64_t first = chunk * TransformedWeights::kChunkColumns;
      const Share channels{first, std::min(grid_.geometry().out_channels - first,
                                           TransformedWeights::kChunkColumns)};
      for (int64_t i = 0; i < tiles.count; ++i) {
        transform_output(grid_[tiles.first + i],
                         products + i * transform_.rows * split_.product_row_stride, channels, data,
                         scratch);
      }
    }
    if (lost_nan && data.quantized_output != nullptr) {
      *data.wrote_nan = true;
      return;
    }
    for (int64_t i = 0; lost_nan && i < tiles.count; ++i) {
      const TileGrid::Tile tile = grid_[tiles.first + i];
      if (transform_input(tile, transformed, data, inputs, scratch))
        fill_with_nan(tile, chunks, data.output);
    }
  });
}

void TransformDriver::fill_with_nan(const TileGrid::Tile& tile, Share chunks, float* output) const {
  constexpr int64_t kColumns = TransformedWeights::kChunkColumns;
  const int64_t end =
      std::min((chunks.first + chunks.count) * kColumns, grid_.geometry().out_channels);
  for (int64_t y = 0; y < tile.rows.outputs; ++y) {
    for (int64_t x = 0; x < tile.columns.outputs; ++x) {
      float* pixel = output + tile.output_offset + y * grid_.output_row_stride() +
                     x * grid_.output_column_stride();
      std::fill(pixel + chunks.first * kColumns, pixel + end,
                std::numeric_limits<float>::quiet_NaN());
    }
  }
}

}  // namespace assay
