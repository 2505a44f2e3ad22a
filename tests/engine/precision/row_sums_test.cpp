#include "engine/precision/loss/row_sums.h"

#include <cmath>
#include <random>

#include "tests/support/suite.h"

using namespace assay;

class RowSumsTest : public QObject {
  Q_OBJECT

  using Row = std::vector<float>;

  static Row noisy(Row row, float deviation, uint64_t seed, float offset = 0) {
    std::mt19937_64 random(seed);
    std::normal_distribution<float> noise(offset, deviation);
    for (float& value : row) value += noise(random);
    return row;
  }

  // Less its largest logit, which would cost even a long double too many digits.
  static std::vector<long double> plain_log_softmax(const Row& row) {
    std::vector<long double> logs(row.begin(), row.end());
    const long double top = std::ranges::max(row);
    long double sum = 0;
    for (long double& value : logs) sum += std::exp(value -= top);
    for (long double& value : logs) value -= std::log(sum);
    return logs;
  }

  static long double plain_divergence(const Row& actual, const Row& reference) {
    const std::vector<long double> got = plain_log_softmax(actual);
    const std::vector<long double> wanted = plain_log_softmax(reference);
    long double sum = 0;
    for (size_t i = 0; i < actual.size(); ++i) {
      if (std::isfinite(wanted[i])) sum += std::exp(wanted[i]) * (wanted[i] - got[i]);
    }
    return sum;
  }

  static double divergence(const Row& actual, const Row& reference) {
    Row scratch(actual.size());
    return softmax_divergence(actual, reference, scratch);
  }

  static bool is_near(double found, long double wanted, double share) {
    return std::abs(found - wanted) <= share * std::abs(wanted);
  }

 private slots:
  void divergences_keep_five_digits_from_tiny_to_huge() {
    for (const size_t length : {3, 64, 131, 50257}) {
      const Row reference = noisy(Row(length), 3, length, -20);
      for (const float deviation : {1e-5F, 1e-3F, 0.3F, 4.0F, 40.0F}) {
        for (const float offset : {0.0F, 75.0F}) {
          const Row actual = noisy(reference, deviation, 1, offset);
          QVERIFY(
              is_near(divergence(actual, reference), plain_divergence(actual, reference), 1e-5));
        }
      }
      QVERIFY(is_near(log_sum_of_exponentials(reference),
                      reference[0] - plain_log_softmax(reference)[0], 1e-7));
    }
  }

  void divergences_allow_for_classes_that_are_masked_or_come_from_nowhere() {
    for (const auto& [actual, reference] :
         {std::pair<Row, Row>{{1, 0, -INFINITY}, {0, 0, -INFINITY}},
          {{1, 0, -3e38F}, {0, 0, -3e38F}},
          {{0, 0, 0}, {0, 0, -INFINITY}},
          {{0, 0, 5}, {0, 0, -200}},
          {{0, 0, -500}, {0, 0, 0}}}) {
      QVERIFY(is_near(divergence(actual, reference), plain_divergence(actual, reference), 1e-5));
    }
    QVERIFY(std::isinf(divergence({0, -INFINITY}, {0, 0})));
    QVERIFY(std::isnan(divergence({0, NAN}, {0, 0})));
  }

  void sums_agree_with_plain_loops_at_any_length() {
    for (const size_t length : {2, 63, 64, 65, 1000}) {
      Row reference = noisy(Row(length), 1, length);
      Row actual = noisy(reference, 0.1F, 2);
      actual[1] = reference[1] = -1e9F;
      long double error = 0;
      long double size = 0;
      long double distance = 0;
      for (size_t i = 0; i < length; ++i) {
        if (i == 1) continue;
        const long double wanted = reference[i];
        error += (actual[i] - wanted) * (actual[i] - wanted);
        size += wanted * wanted;
        distance += (wanted - 3) * (wanted - 3);
      }
      const LossTerm term = squared_difference<float>(actual, reference);
      QVERIFY(is_near(term.error, error, 1e-13) && is_near(term.weight, size, 1e-13));
      const RowDeviation row =
          deviation_of<float>(actual, reference, std::vector<double>(length, 3), -100);
      QCOMPARE(row.count, static_cast<double>(length - 1));
      QVERIFY(is_near(row.squared_error, error, 1e-13) && is_near(row.squared_size, size, 1e-13));
      QVERIFY(is_near(row.squared_distance, distance, 1e-13) && row.squared_mask_error == 0);
      QCOMPARE(extremes_of<float>(actual).low, -1e9);
      QCOMPARE(extremes_of<float>(actual).high, double{std::ranges::max(actual)});
      QCOMPARE(actual[place_of_largest(actual)], std::ranges::max(actual));
    }
  }
};

ASSAY_SUITE(RowSumsTest)
#include "row_sums_test.moc"
