#include "assay/precision/knapsack.h"

#include <random>

#include "tests/support/suite.h"

using namespace assay;

class KnapsackTest : public QObject {
  Q_OBJECT

 private slots:
  void a_small_item_does_not_crowd_out_a_large_one() {
    const std::vector<KnapsackItem> items{{2, {0.1}}, {10, {1}}};
    QCOMPARE(fill_knapsack(items, 1), std::set<size_t>{1});
  }

  void fillings_fit_and_come_near_the_best_of_all_subsets() {
    std::mt19937 random(1);
    std::uniform_real_distribution<double> uniform;
    double total_share = 0;
    constexpr int kTrials = 100;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::vector<KnapsackItem> items(10);
      for (auto& item : items) item = {uniform(random), {uniform(random), uniform(random)}};
      const auto gain_of = [&](unsigned members) {
        std::array<double, 3> sums{};
        for (size_t i = 0; i < items.size(); ++i) {
          if ((members >> i & 1) == 0) continue;
          sums = {sums[0] + items[i].gain, sums[1] + items[i].weights[0],
                  sums[2] + items[i].weights[1]};
        }
        return sums[1] <= 2 && sums[2] <= 2 ? sums[0] : -1;
      };
      double best = 0;
      for (unsigned members = 0; members < 1U << items.size(); ++members) {
        best = std::max(best, gain_of(members));
      }
      unsigned chosen = 0;
      for (const size_t item : fill_knapsack(items, 2)) chosen |= 1U << item;
      QVERIFY(gain_of(chosen) > 0);
      total_share += gain_of(chosen) / best;
    }
    QVERIFY(total_share / kTrials > 0.98);
  }
};

ASSAY_SUITE(KnapsackTest)
#include "knapsack_test.moc"
