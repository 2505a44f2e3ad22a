#include "engine/precision/evidence/rounding_errors.h"

#include <cmath>

#include "tests/engine/precision/precision_cases.h"
#include "tests/support/suite.h"

using namespace assay;

class RoundingErrorsTest : public QObject {
  Q_OBJECT

  static constexpr int64_t kInputs = 24;
  static constexpr int64_t kOutputs = 6;

  static Graph product_with(const Tensor& weights) {
    test::TestModel model;
    model.input("x", {1, kInputs}).weight("w", weights);
    model.node("MatMul", {"x", "w"}, "y").output("y");
    return model.graph();
  }

  // The int8 layer's error in each output, with plain loops.
  static std::vector<double> naive_errors(const NodePlan& plan, const Tensor& weights,
                                          const std::vector<double>& x, double& energy) {
    const std::vector<double> exact = weights.to_vector<double>();
    const std::vector<double> integers = plan.weights->integers.to_vector<double>();
    const double zero = plan.input.zero_point;
    std::vector<double> errors;
    for (int64_t k = 0; k < kOutputs; ++k) {
      double wanted = 0;
      double got = plan.weights->bias[k];
      for (int64_t i = 0; i < kInputs; ++i) {
        wanted += x[i] * exact[i * kOutputs + k];
        const double level = std::clamp(std::rint(x[i] / plan.input.scale), -zero, 255 - zero);
        got += level * plan.input.scale * integers[k * kInputs + i] * plan.weights->scales[k];
      }
      errors.push_back(got - wanted);
      energy += wanted * wanted;
    }
    return errors;
  }

 private slots:
  void channels_and_the_worst_sample_match_plain_loops() {
    const Tensor weights = test::random_tensor({kInputs, kOutputs}, 1);
    const Graph graph = product_with(weights);
    const MeasuredModel measured(
        graph, test::samples_of(graph, test::random_tensor({30, kInputs}, 2)), test::by_bitops());
    const NodePlan plan = measured.plan_for(measured.evidence().all_in(Scheme::Int8)).nodes.at(0);
    QVERIFY(plan.input_factors.empty() && !plan.output);

    std::vector<double> sums(kOutputs);
    double energy = 0;
    std::pair<double, std::string> worst;
    for (const Sample& sample : measured.search_samples()) {
      double own_energy = 0;
      double own_error = 0;
      const std::vector<double> errors =
          naive_errors(plan, weights, sample.inputs()[0].to_vector<double>(), own_energy);
      for (int64_t k = 0; k < kOutputs; ++k) {
        sums[k] += errors[k] * errors[k];
        own_error += errors[k] * errors[k];
      }
      energy += own_energy;
      worst = std::max(worst, std::pair(std::sqrt(own_error / own_energy), sample.origin));
    }
    const RoundingErrors errors = *measured.evidence().nodes[0].rounding->errors;
    QCOMPARE(std::ssize(errors.by_channel), kOutputs);
    for (int64_t k = 0; k < kOutputs; ++k)
      QVERIFY(std::abs(errors.by_channel[k] / std::sqrt(sums[k] * kOutputs / energy) - 1) < 0.01);
    QCOMPARE(errors.worst_sample, worst.second);
    QVERIFY(std::abs(errors.worst_sample_error / worst.first - 1) < 0.01);
    QCOMPARE(errors.input_scale, plan.input.scale);
  }

  void the_cause_is_whichever_rounding_is_coarse() {
    const auto errors_with = [](const Tensor& weights, const Tensor& inputs) {
      const Graph graph = product_with(weights);
      const MeasuredModel measured(graph, test::samples_of(graph, inputs), test::by_bitops());
      return *measured.evidence().nodes[0].rounding->errors;
    };
    // Weights of ±1 are exact in 8 bits.
    Tensor weights = test::random_tensor({kInputs, kOutputs}, 3);
    for (float& weight : weights.values<float>()) weight = weight < 0 ? -1 : 1;
    Tensor inputs = test::random_tensor({30, kInputs}, 4);
    const RoundingErrors exact = errors_with(weights, inputs);
    QVERIFY(exact.cause == ErrorCause::Activations && exact.weights_share < 0.05);

    // A huge weight on an input that is always 0 adds nothing, but coarsens the others.
    weights = test::random_tensor({kInputs, kOutputs}, 5);
    std::ranges::fill(weights.values<float>().first(kOutputs), 50.0F);
    for (int64_t sample = 0; sample < 30; ++sample) inputs.values<float>()[sample * kInputs] = 0;
    const RoundingErrors coarse = errors_with(weights, inputs);
    QVERIFY(coarse.cause == ErrorCause::Weights && coarse.weights_share > 0.9);
  }

  void clipping_and_outliers_are_told_from_plain_rounding() {
    const auto cause_of = [](const ErrorStages& stages, double input_ratio, double output_ratio) {
      RoundingErrors errors;
      attribute_errors(stages, input_ratio, output_ratio, errors);
      return errors.cause;
    };
    QCOMPARE(cause_of({6, 8, 9, 10}, 50, 1), ErrorCause::Clipping);
    QCOMPARE(cause_of({0, 8, 9, 10}, 50, 1), ErrorCause::OutlierChannels);
    QCOMPARE(cause_of({0, 8, 9, 10}, 2, 50), ErrorCause::Activations);
    QCOMPARE(cause_of({0, 1, 2, 10}, 2, 50), ErrorCause::OutlierChannels);

    const RoundedValue value{.channels = {{0, 1}, {0, 0}, {-2, 1}, {0, 40}}};
    QCOMPARE(outlier_ratio(value, {}), 20.0);
    QCOMPARE(outlier_ratio(value, std::vector<float>{1, 1, 1, 10}), 2.0);
  }

  void each_channel_is_clipped_and_rounded_by_its_own_factor() {
    const NodePlan plan{.input = {0.5F, 2}, .input_factors = {1, 4}};
    const Tensor input = Tensor::from_values(std::vector<float>{-3, -3, 0.7F, 600}).reshape({2, 2});
    QCOMPARE(as_layer_sees(input, plan, -1, false).to_vector<float>(),
             (std::vector<float>{-1, -3, 0.7F, 506}));
    QCOMPARE(as_layer_sees(input, plan, -1, true).to_vector<float>(),
             (std::vector<float>{-1, -4, 0.5F, 506}));
  }
};

ASSAY_SUITE(RoundingErrorsTest)
#include "rounding_errors_test.moc"
