#include "tests/engine/kernels/emulated/tile_unit.h"

#include <cstring>
#include <utility>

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

void TileUnit::add_product(int sums, int unsigned_tile, int signed_tile) {
  require(sums != unsigned_tile && sums != signed_tile && unsigned_tile != signed_tile,
          "#UD: a tile is named twice");
  const Shape result = usable_shape(sums);
  const Shape left = usable_shape(unsigned_tile);
  const Shape right = usable_shape(signed_tile);
  require(result.rows == left.rows && result.row_bytes == right.row_bytes &&
              left.row_bytes == 4 * right.rows,
          "#UD: the shapes do not match");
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
  config_[kStartRowAt] = 0;
  ++products_;
}

}  // namespace assay::test
