#include "assay/analysis/element_statistics.h"

#include <cmath>
#include <numeric>

#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;

class ElementStatisticsTest : public QObject {
  Q_OBJECT

  static ElementDistribution distribution_of(const std::vector<double>& values) {
    const Tensor tensor = Tensor::from_values(values);
    return ElementDistribution::of(tensor, ElementStatistics::of(tensor));
  }

 private slots:
  void moments_match_their_closed_forms_far_from_zero() {
    constexpr double kCount = 100'000;
    std::vector<double> values(static_cast<size_t>(kCount));
    std::iota(values.begin(), values.end(), 1e12);
    const auto statistics = ElementStatistics::of(Tensor::from_values(values));
    QCOMPARE(statistics.mean - 1e12, (kCount - 1) / 2);
    QCOMPARE(statistics.standard_deviation, std::sqrt((kCount * kCount - 1) / 12));
    QCOMPARE(statistics.maximum - statistics.minimum, kCount - 1);
  }

  void elements_that_are_not_finite_are_counted_and_left_out() {
    const std::vector<double> values{NAN, -100, 0, INFINITY, 0.1, -INFINITY};
    const auto statistics = ElementStatistics::of(Tensor::from_values(values));
    QVERIFY(statistics.nans == 1 && statistics.infinities == 2 && statistics.zeros == 1);
    QCOMPARE(statistics.mean, -33.3);
    QCOMPARE(statistics.dynamic_range_db(), 60.0);
    const auto histogram = distribution_of(values).histogram;
    QVERIFY(histogram.front() == 1 && histogram.back() == 2);
    QVERIFY(distribution_of({NAN}).histogram.empty());
  }

  void a_sparse_matrix_counts_the_zeros_it_leaves_out() {
    const auto matrix = SparseMatrix::from_triplets(2, 4, std::vector<Triplet>{{0, 1, 8}});
    const auto statistics = ElementStatistics::of(matrix);
    QVERIFY(statistics.zeros == 7 && statistics.minimum == 0 && statistics.mean == 1);
    QCOMPARE(statistics.standard_deviation, std::sqrt(7.0));
    const auto histogram = ElementDistribution::of(matrix, statistics).histogram;
    QVERIFY(histogram.front() == 7 && histogram.back() == 1);
  }

  void int8_noise_of_uniform_values_is_a_twelfth_of_a_step_squared() {
    const auto uniform = test::random_tensor({200'000}, 1).to_vector<double>();
    QVERIFY(std::abs(distribution_of(uniform).int8_snr_db - 20 * std::log10(254)) < 0.05);
    QVERIFY(std::isinf(distribution_of({-0.3, 0, 0.3}).int8_snr_db));
    QVERIFY(std::isnan(distribution_of({0, 0}).int8_snr_db));
  }

  void the_ends_of_the_double_range_do_not_overflow() {
    for (const double peak : {1.7e308, 5e-324}) {
      const std::vector<double> values{-peak, peak};
      QCOMPARE(ElementStatistics::of(Tensor::from_values(values)).standard_deviation / peak, 1.0);
      const auto histogram = distribution_of(values).histogram;
      QVERIFY(histogram.front() == 1 && histogram.back() == 1);
    }
  }
};

ASSAY_SUITE(ElementStatisticsTest)
#include "element_statistics_test.moc"
