#include "engine/formats/half.h"

#include <cmath>

#include "engine/formats/npy.h"
#include "tests/support/suite.h"

using namespace assay;

namespace {

constexpr int kHalfInfinity = 0x7c00;

// By the definition, for a finite pattern with no sign.
float half_value(int bits) {
  const int exponent = bits >> 10;
  const auto fraction = static_cast<float>(bits & 0x3ff);
  return exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
}

}  // namespace

class HalfTest : public QObject {
  Q_OBJECT

 private slots:
  void every_float16_widens_exactly() {
    for (int bits = 0; bits < kHalfInfinity; ++bits) {
      QVERIFY(half_to_float(bits) == half_value(bits));
      QVERIFY(half_to_float(bits | 0x8000) == -half_value(bits));
    }
    QCOMPARE(half_to_float(0xfc00), -INFINITY);
    QVERIFY(std::isnan(half_to_float(0x7e00)));
  }

  void rounding_goes_to_the_nearest_with_ties_to_even() {
    for (int bits = 0; bits + 1 < kHalfInfinity; ++bits) {
      const float low = half_value(bits);
      const float high = half_value(bits + 1);
      const float middle = (low + high) / 2;
      QVERIFY(round_to_half(std::nextafter(middle, low)) == low);
      QVERIFY(round_to_half(-std::nextafter(middle, high)) == -high);
      QVERIFY(round_to_half(middle) == (bits % 2 == 0 ? low : high));
    }
    QCOMPARE(round_to_half(65519), 65504.0F);
    QCOMPARE(round_to_half(-65520), -INFINITY);
    QVERIFY(std::isnan(round_to_half(NAN)));
  }

  void a_float16_array_is_read_as_float32() {
    std::string bytes = encode_npy(Tensor::from_values<uint16_t>({0x3c00, 0xc100}));
    bytes.replace(bytes.find("<u2"), 3, "<f2");
    QCOMPARE(decode_npy(bytes).values<float>()[1], -2.5F);
  }
};

ASSAY_SUITE(HalfTest)
#include "half_test.moc"
