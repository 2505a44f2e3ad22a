#include "tests/engine/kernels/emulated/tile_unit.h"

#include <vector>

#include "tests/support/suite.h"

using namespace assay::test;

// The AMX kernel is only as well tested as this model is strict.
class TileUnitTest : public QObject {
  Q_OBJECT

  /// Tile 0 is 1 × 2 words, and the product of tile 1, 1 × 2, and tile 2, 2 × 2.
  static TileUnit::Config small_config() {
    TileUnit::Config config{1};
    config[16] = config[18] = config[20] = 8;
    config[48] = config[49] = 1;
    config[50] = 2;
    return config;
  }

  /// The fault from `action` after one byte of that configuration is changed.
  template <class Action>
  static QString fault_with(int at, uint8_t value, const Action& action) {
    TileUnit::Config config = small_config();
    config[at] = value;
    return message_of<TileFault>([&] {
      TileUnit unit;
      unit.load_config(config.data());
      action(unit);
    });
  }

 private slots:
  void a_product_takes_unsigned_rows_and_signed_columns_of_words() {
    TileUnit unit;
    unit.load_config(small_config().data());
    std::vector<int32_t> sums{1000, INT32_MAX, 77};
    const uint8_t inputs[] = {255, 1, 2, 3, 0, 0, 0, 200};
    const int8_t weights[2][8] = {{-128, 1, 1, 1, 0, 1, 0, 0}, {9, 9, 9, -1, 0, 0, 0, 0}};
    unit.load(0, sums.data(), 0);
    unit.load(1, inputs, 0);
    unit.load(2, weights, 8);
    unit.add_product(0, 1, 2);
    unit.store(0, sums.data(), 0);
    QCOMPARE(sums, (std::vector<int32_t>{1000 - 255 * 128 + 6 - 200, INT32_MIN, 77}));

    unit.load_config(small_config().data());
    unit.store(0, sums.data(), 0);
    QCOMPARE(sums, (std::vector<int32_t>{0, 0, 77}));
  }

  void a_product_in_bfloat16_takes_pairs_and_counts_subnormal_numbers_as_zero() {
    TileUnit unit;
    unit.load_config(small_config().data());
    std::vector<float> sums{100, 0.25F};
    // 1, 2, 3 and 2⁻¹²⁷, by the columns (4, 0.5, −1, 2¹²⁷) and (0, 1, 0, 0).
    const uint16_t inputs[] = {0x3F80, 0x4000, 0x4040, 0x0040};
    const uint16_t weights[2][4] = {{0x4080, 0x3F00, 0, 0x3F80}, {0xBF80, 0x7F00, 0, 0}};
    unit.load(0, sums.data(), 0);
    unit.load(1, inputs, 0);
    unit.load(2, weights, 8);
    unit.add_bfloat_product(0, 1, 2);
    unit.store(0, sums.data(), 0);
    QCOMPARE(sums, (std::vector<float>{100 + 4 + 1 - 3, 2.25F}));
  }

  void a_bad_configuration_faults() {
    const auto nothing = [](TileUnit& /*unit*/) {};
    QCOMPARE(fault_with(0, 2, nothing), "#GP: no such palette");
    for (const int at : {2, 15, 32, 47, 56, 63}) {
      QCOMPARE(fault_with(at, 1, nothing), "#GP: a reserved byte is set");
    }
    QCOMPARE(fault_with(16, 68, nothing), "#GP: a tile is too large");
    QCOMPARE(fault_with(17, 1, nothing), "#GP: a tile is too large");
    QCOMPARE(fault_with(48, 17, nothing), "#GP: a tile is too large");
    QCOMPARE(fault_with(48, 0, nothing), "#GP: a tile has only one side");
    QCOMPARE(fault_with(30, 4, nothing), "#GP: a tile has only one side");
  }

  void a_tile_that_cannot_be_used_faults() {
    const auto load = [](int tile) {
      return [tile](TileUnit& unit) { unit.load(tile, small_config().data(), 0); };
    };
    QCOMPARE(fault_with(0, 0, load(0)), "#UD: the tiles are not configured");
    QCOMPARE(fault_with(0, 1, load(3)), "#UD: the tile has no shape");
    QCOMPARE(fault_with(0, 1, load(8)), "#UD: no such tile");
    QCOMPARE(fault_with(16, 6, load(0)), "#UD: a row is not whole words");
    QCOMPARE(fault_with(1, 1, load(0)), "#UD: the start row is outside the tile");
  }

  void a_product_of_the_wrong_tiles_faults() {
    const auto multiply = [](TileUnit& unit) { unit.add_product(0, 1, 2); };
    QCOMPARE(fault_with(48, 2, multiply), "#UD: the shapes do not match");
    QCOMPARE(fault_with(16, 4, multiply), "#UD: the shapes do not match");
    QCOMPARE(fault_with(50, 3, multiply), "#UD: the shapes do not match");
    QCOMPARE(fault_with(0, 1, [](TileUnit& unit) { unit.add_product(0, 0, 2); }),
             "#UD: a tile is named twice");
  }
};

ASSAY_SUITE(TileUnitTest)
#include "tile_unit_test.moc"
