// The bounds, against exact distributions and by simulation.

#include <cmath>
#include <random>

#include "engine/precision/evidence/measurement.h"
#include "engine/precision/loss/loss_table.h"
#include "tests/support/suite.h"

using namespace assay;

namespace {

using TermSource = std::function<LossTerm(std::mt19937_64&)>;

double standard_normal(std::mt19937_64& random) { return std::normal_distribution<>()(random); }

LossColumn drawn_column(const TermSource& source, size_t count, std::mt19937_64& random) {
  LossColumn column{std::vector<LossTerm>(count)};
  for (LossTerm& term : column.terms) term = source(random);
  return column;
}

MeasuredLoss measured_from(const LossColumn& column) { return {.columns = {column}}; }

// That at most `changed` of so many answers change.
double binomial_chance(int changed, int count, double share) {
  double term = std::pow(1 - share, count);
  double sum = term;
  for (int k = 1; k <= changed; ++k) sum += term *= (count - k + 1.0) / k * share / (1 - share);
  return sum;
}

struct KnownSource {
  const char* name;
  TermSource draw;
  double ratio;  // Of the mean error to the mean weight.
};

std::vector<KnownSource> known_sources() {
  const auto lognormal = [](double sigma) {
    return [=](std::mt19937_64& random) {
      return LossTerm{std::exp(sigma * standard_normal(random)), 1};
    };
  };
  const auto chi_squared = [](double freedom) {
    return [=](std::mt19937_64& random) {
      std::chi_squared_distribution<> draw(freedom);
      return LossTerm{draw(random), draw(random)};
    };
  };
  return {
      {"rounding noise in 32 elements", chi_squared(32), 1},
      {"rounding noise in 1 element", chi_squared(1), 1},
      {"loud inputs with even errors",
       [](std::mt19937_64& random) { return LossTerm{1, std::exp(1.4 * standard_normal(random))}; },
       std::exp(-0.98)},
      {"lognormal errors, sigma 1", lognormal(1), std::exp(0.5)},
      {"lognormal errors, sigma 2", lognormal(2), std::exp(2)},
      {"Student's t with 3 degrees, squared",
       [](std::mt19937_64& random) {
         return LossTerm{std::pow(std::student_t_distribution<>(3)(random), 2), 1};
       },
       3},
      {"Pareto errors of index 2",
       [](std::mt19937_64& random) {
         return LossTerm{std::exp(std::exponential_distribution<>(2)(random)), 1};
       },
       2}};
}

}  // namespace

class BoundsTest : public QObject {
  Q_OBJECT

 private slots:
  void the_saddlepoint_agrees_with_drawing_the_weights() {
    std::mt19937_64 random(1);
    const std::vector<WeightedTerm> terms{{1, 2}, {0, 1}, {30, 3}, {2, 0}, {4, 5, 2.5}};
    std::vector<double> ratios(40000);
    for (double& ratio : ratios) {
      LossTerm sum;
      for (const WeightedTerm& term : terms) {
        const double share = std::gamma_distribution<>(term.count)(random);
        sum = {sum.error + share * term.error, sum.weight + share * term.weight};
      }
      ratio = sum.error / sum.weight;
    }
    std::ranges::sort(ratios);
    QVERIFY(std::abs(bootstrap_quantile(terms, 0.95) / ratios[38000] - 1) < 0.02);
    QVERIFY(std::abs(bootstrap_quantile(terms, 0.05) / ratios[2000] - 1) < 0.02);
  }

  void for_single_answers_it_is_clopper_and_pearson_s() {
    for (const auto& [changed, count] : {std::pair{0, 10}, {0, 149}, {1, 20}, {7, 300}}) {
      LossColumn column{std::vector<LossTerm>(count, {0, 1}), LossScale::Answers};
      std::fill_n(column.terms.begin(), changed, LossTerm{1, 1});
      QVERIFY(std::abs(binomial_chance(changed, count, column.estimate().upper_bound) - 0.05) <
              2e-3);
    }
  }

  void it_covers_the_true_loss_with_heavy_tails_too() {
    constexpr int kTrials = 1000;
    // 95% of them, less two standard errors of the simulation.
    constexpr int kLeastCovered = 936;
    std::mt19937_64 random(2);
    for (const KnownSource& source : known_sources()) {
      std::string row = source.name;
      for (const size_t samples : {16, 32, 64, 128}) {
        const size_t held_out = held_out_count(samples);
        std::vector<double> shares(kTrials);
        for (double& share : shares) {
          MeasuredLoss held = measured_from(drawn_column(source.draw, held_out, random));
          held.columns[0].is_held_out = true;
          held.estimate();
          const LossColumn search = drawn_column(source.draw, samples - held_out, random);
          share = with_second_bound(held, measured_from(search)).loss.upper_bound /
                  std::sqrt(source.ratio);
        }
        std::ranges::sort(shares);
        const auto covered = shares.end() - std::ranges::lower_bound(shares, 1.0);
        row += fmt::format(" | {:.1f}%, {:.2f}×", 100.0 * static_cast<double>(covered) / kTrials,
                           shares[kTrials / 2]);
        QVERIFY2(covered >= kLeastCovered && shares[kTrials / 2] < 5, row.c_str());
        // The race counts on this once a plan has failed.
        const auto far_too_low = std::ranges::lower_bound(shares, 0.5) - shares.begin();
        if (far_too_low > 0) row += fmt::format(" ({} under half)", far_too_low);
        QVERIFY2(far_too_low <= kTrials / 200, row.c_str());
      }
      qInfo("%s", row.c_str());
    }
  }

  void the_tail_holds_whatever_the_distribution() {
    // One input in ten is ruined, and each input's loss is its own quantile.
    const TermSource source = [](std::mt19937_64& random) {
      const double place = std::uniform_real_distribution<>()(random);
      return LossTerm{std::pow(place < 0.9 ? place : 1000 * place, 2), 1};
    };
    std::mt19937_64 random(3);
    int held = 0;
    for (int trial = 0; trial < 10000; ++trial) {
      const LossTail tail = tail_of(measured_from(drawn_column(source, 11, random)), {});
      held += 1 - (tail.loss < 0.9 ? tail.loss : tail.loss / 1000) <= tail.share ? 1 : 0;
    }
    QVERIFY2(std::abs(held - 9500) < 70, qPrintable(QString::number(held)));
  }

  void a_quiet_input_s_loss_is_relative_to_itself() {
    const LossColumn loud{{{1, 100}, {1, 100}, {1, 100}}};
    const LossColumn quiet{{{.error = 1, .weight = 100, .size = 4}}};
    QCOMPARE(tail_of(measured_from(loud), measured_from(quiet)).loss, 0.5);
  }

  void too_few_samples_allow_no_bound_and_more_narrow_it() {
    const LossColumn two{{{1, 100}, {2, 100}, {}}};
    QVERIFY(std::isinf(two.estimate().upper_bound));
    QVERIFY(two.estimate(10).upper_bound > two.estimate(100).upper_bound);
    QVERIFY(two.estimate(1e5).upper_bound < 1.01 * two.value());
  }

  void clipping_and_borderline_inputs_count_in_the_bound_alone() {
    LossColumn column{std::vector<LossTerm>(4, {1, 100})};
    QCOMPARE(column.estimate().upper_bound, 0.1);
    column.clipping = 3;
    QCOMPARE(column.estimate().upper_bound, 0.2);
    // The unseen input's weight is a Beta(1, 4), whose 95% quantile is 0.527.
    const LossEstimate confident = LossColumn{std::vector<LossTerm>(4, {0, 1, 0.01})}.estimate();
    QVERIFY(confident.value == 0 && std::abs(confident.upper_bound - std::sqrt(0.00527)) < 1e-3);
  }
};

ASSAY_SUITE(BoundsTest)
#include "bounds_test.moc"
