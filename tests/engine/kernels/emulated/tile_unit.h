#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>

namespace assay::test {

/// Thrown where the hardware would raise an exception.
struct TileFault : std::logic_error {
  using std::logic_error::logic_error;
};

/// A model of AMX's tiles, with palette 1. It touches exactly the memory that the instructions do,
/// so a sanitizer sees what they would overrun.
class TileUnit {
 public:
  using Config = std::array<uint8_t, 64>;

  /// Each thread has its own, as in hardware.
  static TileUnit& of_this_thread();

  void load_config(const void* source);                            ///< ldtilecfg
  const Config& config() const { return config_; }                 ///< sttilecfg
  void load(int tile, const void* source, int64_t stride);         ///< tileloadd
  void store(int tile, void* target, int64_t stride);              ///< tilestored
  void add_product(int sums, int unsigned_tile, int signed_tile);  ///< tdpbusd
  void add_bfloat_product(int sums, int inputs, int weights);      ///< tdpbf16ps

  /// How many have been added, which tells a test that a kernel did use the tiles.
  int64_t products() const { return products_; }

 private:
  struct Shape {
    int rows;
    int row_bytes;
  };

  static Shape shape_in(const Config& config, int tile);
  Shape usable_shape(int tile) const;
  /// Checks a product's tiles, and counts it.
  void start_product(int sums, int inputs, int weights);
  /// Where a load or a store starts, which is not row 0 if it was interrupted.
  int take_start_row(const Shape& shape);

  Config config_{};
  std::array<std::array<std::array<uint8_t, 64>, 16>, 8> tiles_{};
  int64_t products_ = 0;
};

}  // namespace assay::test
