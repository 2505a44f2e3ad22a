#include "engine/ops/narrow_types.h"

#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "engine/formats/half.h"
#include "tests/support/suite.h"

using namespace assay;

class NarrowTypesTest : public QObject {
  Q_OBJECT

 private slots:
  void sixteen_bit_patterns_are_those_of_their_standards() {
    const auto is_same = [](float a, float b) {
      return a == b || (std::isnan(a) && std::isnan(b));
    };
    for (uint32_t pattern = 0; pattern <= UINT16_MAX; ++pattern) {
      QVERIFY(is_same(find_narrow_type(10)->decode(pattern), half_to_float(pattern)));
      QVERIFY(is_same(find_narrow_type(16)->decode(pattern), std::bit_cast<float>(pattern << 16)));
    }
  }

  // By ONNX's code, from the tables of its documentation.
  void ranges_are_as_published() {
    const std::map<int, float> highest{{17, 448}, {18, 240},  {19, 57344}, {20, 57344},
                                       {21, 15},  {22, 7},    {23, 6},     {25, 3},
                                       {26, 1},   {27, 7.5F}, {28, 28}};
    for (const auto& [code, value] : highest) QCOMPARE(find_narrow_type(code)->highest(), value);
    QCOMPARE(find_narrow_type(22)->lowest(), -8.0F);
  }

  void a_value_rounds_to_its_nearer_neighbour_and_a_tie_to_the_even_one() {
    for (const int code : {16, 17, 18, 19, 20, 23, 27, 28}) {
      const NarrowType& type = *find_narrow_type(code);
      for (uint32_t pattern = 0; type.decode(pattern) < type.highest(); ++pattern) {
        const float low = type.decode(pattern);
        const float high = type.decode(pattern + 1);
        const float middle = std::midpoint(low, high);
        QVERIFY(type.round(std::nextafter(middle, low), false) == low);
        QVERIFY(type.round(-std::nextafter(middle, high), false) == -high);
        QVERIFY(type.round(middle, false) == (pattern % 2 == 0 ? low : high));
      }
    }
  }

  void elements_are_unpacked_from_the_lowest_bit() {
    QCOMPARE(find_narrow_type(22)->unpack("\x8f\x07", {3}).to_vector<int64_t>(),
             (std::vector<int64_t>{-1, -8, 7}));
    // 001000, 111111, 000001 and 010000.
    QCOMPARE(find_narrow_type(27)->unpack("\xc8\x1f\x40", {4}).to_vector<float>(),
             (std::vector{1.0F, -7.5F, 0.125F, 2.0F}));
  }
};

ASSAY_SUITE(NarrowTypesTest)
#include "narrow_types_test.moc"
