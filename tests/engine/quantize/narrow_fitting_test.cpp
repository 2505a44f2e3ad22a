#include "engine/quantize/narrow_fitting.h"

#include <cmath>

#include "engine/quantize/grouped_rounding.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;
using namespace assay::test;

namespace {

constexpr int64_t kFitDepth = 64;

Tensor times_each(const Tensor& tensor, const std::function<float(int64_t)>& factor_at) {
  Tensor product = tensor.clone();
  for (int64_t at = 0; at < product.size(); ++at) product.data<float>()[at] *= factor_at(at);
  return product;
}

// The squared error of the products with new inputs, in plain loops.
double product_error(const Tensor& inputs, const Tensor& exact, const Tensor& rounded,
                     std::span<const float> factors) {
  const auto x = inputs.to_vector<double>();
  const auto before = exact.to_vector<double>();
  const auto after = rounded.to_vector<double>();
  double error = 0;
  for (size_t row = 0; row < x.size(); row += kFitDepth) {
    for (size_t filter = 0; filter < before.size(); filter += kFitDepth) {
      double sum = 0;
      for (int64_t k = 0; k < kFitDepth; ++k)
        sum += x[row + k] *
               (after[filter + k] / (factors.empty() ? 1 : factors[k]) - before[filter + k]);
      error += sum * sum;
    }
  }
  return error;
}

struct FittedCase {
  // `inputs_of` gives so many rows for a seed.
  FittedCase(const std::function<Tensor(int64_t, uint64_t)>& inputs_of, std::vector<Form> forms,
             const Tensor& weights = random_tensor({24, kFitDepth}, 1))
      : layer{weights, std::vector<float>(24)},
        patches{inputs_of(256, 2), inputs_of(64, 3)},
        fresh(inputs_of(64, 4)) {
    RoundedValue input{.channel_axis = -1, .channels = std::vector<Interval>(kFitDepth)};
    for (int64_t at = 0; at < patches.fitting.size(); ++at) {
      float& high = input.channels[at % kFitDepth].high;
      high = std::max(high, std::abs(patches.fitting.data<float>()[at]));
    }
    const std::array readers{NarrowReader{&layer, &patches, std::move(forms)}};
    fit = fit_narrow_layers(input, readers, {false, best_isa()}, {})[0];
  }

  // Of its one form, beside rounding to nearest in the same groups.
  double share_of_error_left() const {
    const auto& [form, entry] = *fit.forms.begin();
    return product_error(fresh, layer.filters, entry.grouped->widened(), fit.factors) /
           product_error(fresh, layer.filters,
                         round_weights_in_groups(layer.filters, form).widened(), {});
  }

  LinearLayer layer;
  Patches patches;
  Tensor fresh;
  NarrowFit fit;
};

Tensor independent_inputs(int64_t rows, uint64_t seed) {
  return random_tensor({rows, kFitDepth}, seed);
}

}  // namespace

class NarrowFittingTest : public QObject {
  Q_OBJECT

 private slots:
  void in_8_bits_no_weight_moves_by_more_than_a_step_whatever_its_size() {
    for (const float size : {1e-12F, 1e-3F, 1.0F, 1e9F}) {
      for (const bool has_zero_points : {false, true}) {
        const Tensor weights =
            times_each(random_tensor({200, 40}, 5), [&](int64_t) { return size; });
        const GroupedWeights grouped = round_weights_in_groups(
            weights, {.scheme = Scheme::W8, .group_size = 16, .has_zero_points = has_zero_points});
        QVERIFY(grouped.is_intact());
        const Tensor widened = grouped.widened();
        float peak = 0;
        float worst = 0;
        for (int64_t at = 0; at < weights.size(); ++at) {
          peak = std::max(peak, std::abs(weights.data<float>()[at]));
          worst = std::max(worst, std::abs(widened.data<float>()[at] - weights.data<float>()[at]));
        }
        QVERIFY(worst <= peak / 127);
      }
    }
  }

  void compensation_is_kept_for_inputs_that_move_together_and_not_for_others() {
    const FittedCase together(
        [](int64_t rows, uint64_t seed) {
          return multiply_matrices(random_tensor({rows, 8}, seed), random_tensor({8, kFitDepth}, 9),
                                   best_isa());
        },
        {{Scheme::W4}});
    QVERIFY(together.fit.forms.begin()->second.compensates);
    QVERIFY(together.share_of_error_left() < 0.3);
    const FittedCase apart(independent_inputs, {{Scheme::W4}});
    QVERIFY(!apart.fit.forms.begin()->second.compensates && apart.fit.factors.empty());
  }

  void the_weights_of_a_loud_channel_are_rounded_more_finely() {
    const FittedCase loud(
        [](int64_t rows, uint64_t seed) {
          return times_each(independent_inputs(rows, seed),
                            [](int64_t at) { return at % kFitDepth == 5 ? 40.0F : 1.0F; });
        },
        {{Scheme::W4}});
    QVERIFY(loud.fit.forms.begin()->first.equalized && loud.fit.factors.at(5) > 2);
    QVERIFY(loud.share_of_error_left() < 0.4);
  }

  void weights_of_one_sign_get_zero_points_and_uneven_ones_small_groups() {
    Tensor positive = random_tensor({24, kFitDepth}, 1);
    for (float& weight : positive.values<float>()) weight = std::abs(weight);
    QVERIFY(FittedCase(independent_inputs, {{Scheme::W4}}, positive)
                .fit.forms.begin()
                ->first.has_zero_points);
    const Tensor uneven = times_each(random_tensor({24, kFitDepth}, 1),
                                     [](int64_t at) { return at % kFitDepth < 16 ? 8.0F : 1.0F; });
    QCOMPARE(
        FittedCase(independent_inputs, {{Scheme::W4}}, uneven).fit.forms.begin()->first.group_size,
        16);
  }

  void a_layer_whose_sums_could_overflow_float16_narrows_only_its_weights() {
    const Form whole{.scheme = Scheme::Fp16, .narrows_activations = true};
    const Form weights_only{Scheme::Fp16};
    const auto forms_with = [&](float weight_size) {
      const Tensor weights =
          times_each(random_tensor({24, kFitDepth}, 1), [&](int64_t) { return weight_size; });
      const NarrowFit fit = FittedCase(independent_inputs, {whole, weights_only}, weights).fit;
      return std::pair(fit.forms.contains(whole), fit.forms.contains(weights_only));
    };
    QCOMPARE(forms_with(1), std::pair(true, true));
    QCOMPARE(forms_with(5e3F), std::pair(false, true));
    QCOMPARE(forms_with(1e6F), std::pair(false, false));
  }
};

ASSAY_SUITE(NarrowFittingTest)
#include "narrow_fitting_test.moc"
