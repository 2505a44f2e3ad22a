#include "tests/engine/kernels/emulated/tile_unit.h"

#include <cstring>
#include <utility>

#include "tests/engine/kernels/emulated/bfloat_pairs.h"

namespace assay::test {
namespace {

constexpr int kTiles = 8;
constexpr int kMostRows = 16;
constexpr int kMostRowBytes = 64;

// Places in a configuration. All its other bytes are reserved.
constexpr int kPaletteAt = 0;
constexpr int kStartRowAt = 1;
constexpr int kRowBytesAt = 16;
constexpr int kRowsAt = 48;

void require(bool condition, const char* fault) {
  if (!condition) throw TileFault(fault);
}

}  // namespace

TileUnit& TileUnit::of_this_thread() {
  thread_local TileUnit unit;
  return unit;
}

TileUnit::Shape TileUnit::shape_in(const Config& config, int tile) {
  return {config[kRowsAt + tile],
          config[kRowBytesAt + 2 * tile] | config[kRowBytesAt + 2 * tile + 1] << 8};
}

void TileUnit::load_config(const void* source) {
  Config config;
  std::memcpy(config.data(), source, config.size());
  require(config[kPaletteAt] <= 1, "#GP: no such palette");
  if (config[kPaletteAt] == 0) config = {};
  for (int at = kStartRowAt + 1; at < std::ssize(config); ++at) {
    const bool is_shape = (at >= kRowBytesAt && at < kRowBytesAt + 2 * kTiles) ||
                          (at >= kRowsAt && at < kRowsAt + kTiles);
    require(is_shape || config[at] == 0, "#GP: a reserved byte is set");
  }
  for (int tile = 0; tile < kTiles; ++tile) {
    const auto [rows, row_bytes] = shape_in(config, tile);
    require(rows <= kMostRows && row_bytes <= kMostRowBytes, "#GP: a tile is too large");
    require((rows == 0) == (row_bytes == 0), "#GP: a tile has only one side");
  }
  config_ = config;
  tiles_ = {};
}

TileUnit::Shape TileUnit::usable_shape(int tile) const {
  require(config_[kPaletteAt] != 0, "#UD: the tiles are not configured");
  require(tile >= 0 && tile < kTiles, "#UD: no such tile");
  const Shape shape = shape_in(config_, tile);
  require(shape.rows > 0, "#UD: the tile has no shape");
  require(shape.row_bytes % 4 == 0, "#UD: a row is not whole words");
  return shape;
}

int TileUnit::take_start_row(const Shape& shape) {
  require(config_[kStartRowAt] < shape.rows, "#UD: the start row is outside the tile");
  return std::exchange(config_[kStartRowAt], 0);
}

void TileUnit::load(int tile, const void* source, int64_t stride) {
  const Shape shape = usable_shape(tile);
  for (int row = take_start_row(shape); row < shape.rows; ++row) {
    std::memcpy(tiles_[tile][row].data(), static_cast<const uint8_t*>(source) + row * stride,
                shape.row_bytes);
  }
}

void TileUnit::store(int tile, void* target, int64_t stride) {
  const Shape shape = usable_shape(tile);
  for (int row = take_start_row(shape); row < shape.rows; ++row) {
    std::memcpy(static_cast<uint8_t*>(target) + row * stride, tiles_[tile][row].data(),
                shape.row_bytes);
  }
}

void TileUnit::start_product(int sums, int inputs, int weights) {
  require(sums != inputs && sums != weights && inputs != weights, "#UD: a tile is named twice");
  const Shape result = usable_shape(sums);
  const Shape left = usable_shape(inputs);
  const Shape right = usable_shape(weights);
  require(result.rows == left.rows && result.row_bytes == right.row_bytes &&
              left.row_bytes == 4 * right.rows,
          "#UD: the shapes do not match");
  config_[kStartRowAt] = 0;
  ++products_;
}

void TileUnit::add_product(int sums, int unsigned_tile, int signed_tile) {
  start_product(sums, unsigned_tile, signed_tile);
  const Shape result = usable_shape(sums);
  const Shape right = usable_shape(signed_tile);
  for (int row = 0; row < result.rows; ++row) {
    uint32_t totals[kMostRowBytes / 4];  // Unsigned, as they wrap around.
    std::memcpy(totals, tiles_[sums][row].data(), sizeof totals);
    for (int word = 0; word < right.rows; ++word) {
      const uint8_t* inputs = &tiles_[unsigned_tile][row][4 * word];
      const uint8_t* weights = tiles_[signed_tile][word].data();
      for (int byte = 0; byte < right.row_bytes; ++byte) {
        totals[byte / 4] += inputs[byte % 4] * static_cast<int8_t>(weights[byte]);
      }
    }
    std::memcpy(tiles_[sums][row].data(), totals, sizeof totals);
  }
}

void TileUnit::add_bfloat_product(int sums, int inputs, int weights) {
  start_product(sums, inputs, weights);
  const Shape result = usable_shape(sums);
  const int words = usable_shape(weights).rows;
  const auto word_at = [&](int tile, int row, int place) {
    return std::bit_cast<std::array<uint32_t, kMostRowBytes / 4>>(tiles_[tile][row])[place];
  };
  for (int row = 0; row < result.rows; ++row) {
    float totals[kMostRowBytes / 4];
    std::memcpy(totals, tiles_[sums][row].data(), sizeof totals);
    for (int column = 0; column < result.row_bytes / 4; ++column) {
      // The even terms and the odd ones are summed apart, and only then join the total.
      float halves[2] = {};
      for (int word = 0; word < words; ++word) {
        for (const int place : {0, 1}) {
          halves[place] = test::add_bfloat_product(halves[place], word_at(inputs, row, word),
                                                   word_at(weights, word, column), place);
        }
      }
      totals[column] = flushed(flushed(totals[column]) + flushed(halves[0] + halves[1]));
    }
    std::memcpy(tiles_[sums][row].data(), totals, sizeof totals);
  }
}

}  // namespace assay::test
