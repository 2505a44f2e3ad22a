#include <cmath>

#include "engine/quantize/equalization.h"
#include "engine/quantize/weight_rounding.h"
#include "tests/engine/precision/precision_cases.h"
#include "tests/engine/quantize/refit_cases.h"
#include "tests/support/suite.h"

using namespace assay;

class RefinementsTest : public QObject {
  Q_OBJECT

  static constexpr int64_t kInputs = 48;
  static constexpr int64_t kOutputs = 40;
  const LinearLayer layer_{test::random_tensor({kOutputs, kInputs}, 1),
                           std::vector<float>(kOutputs, 0.5F), 1, 1, -1};

  // Each element is `mean`, plus its own noise, plus `shared` times noise that its row shares.
  static Tensor rows(int64_t count, uint64_t seed, float mean, float shared) {
    Tensor values = test::random_tensor({count, kInputs}, seed);
    const Tensor common = test::random_tensor({count}, seed + 100);
    for (int64_t i = 0; i < values.size(); ++i) {
      values.values<float>()[i] += mean + shared * common.values<float>()[i / kInputs];
    }
    return values;
  }

  double naive_error(const QuantizedWeights& weights, const Tensor& inputs) const {
    const std::vector<double> integers = weights.integers.to_vector<double>();
    const std::vector<double> exact = layer_.filters.to_vector<double>();
    double error = 0;
    for (int64_t row = 0; row < inputs.shape()[0]; ++row) {
      const std::vector<double> x = inputs.row(row).to_vector<double>();
      for (int64_t k = 0; k < kOutputs; ++k) {
        double sum = weights.bias[k] - layer_.bias[k];
        for (int64_t i = 0; i < kInputs; ++i) {
          sum += x[i] * (integers[k * kInputs + i] * weights.scales[k] - exact[k * kInputs + i]);
        }
        error += sum * sum;
      }
    }
    return error;
  }

  // The fit, and the share of plain rounding's error that it leaves on new rows.
  std::pair<FittedWeights, double> fit(float mean, float shared) const {
    const FittedWeights fitted = fit_weights(
        layer_, {rows(1000, 2, mean, shared), rows(300, 3, mean, shared)}, 127, best_isa());
    const Tensor fresh = rows(300, 4, mean, shared);
    return {fitted, naive_error(fitted.weights, fresh) /
                        naive_error(round_to_nearest(layer_.filters, layer_.bias, 127), fresh)};
  }

 private slots:
  void nothing_is_kept_that_does_not_help() {
    const auto [fitted, share] = fit(0, 0);
    QVERIFY(!fitted.corrects_bias && !fitted.compensates && share == 1);
  }

  void the_bias_takes_back_the_error_of_a_large_mean() {
    const auto [fitted, share] = fit(5, 0);
    QVERIFY(fitted.corrects_bias && !fitted.compensates && share < 0.03);
  }

  void weights_of_correlated_inputs_make_up_for_each_other() {
    const auto [fitted, share] = fit(0, 10);
    QVERIFY(fitted.compensates && share < 0.1);
  }

  void a_refit_that_helps_the_outputs_is_kept_and_reported() {
    const auto is_refitted = [](int64_t sources) {
      test::TestModel model;
      model.input("x", {64, kInputs}).weight("w", test::random_tensor({kInputs, kOutputs}, 1));
      const Graph graph = model.node("MatMul", {"x", "w"}, "y").output("y").graph();
      const Tensor inputs =
          test::related_rows(1536, kInputs, sources, 2).reshape({24, 64, kInputs});
      const MeasuredModel measured(graph, test::samples_of(graph, inputs), test::by_bitops());
      return measured.evidence().nodes[0].rounding->refitted;
    };
    QVERIFY(is_refitted(3) && !is_refitted(kInputs));
  }

  void channels_of_very_different_size_are_equalised_and_others_are_not() {
    Tensor sizes = Tensor::from_scalar(1.0F, {kInputs});
    Tensor weights = layer_.filters.transpose({1, 0}).clone();
    for (const float size : {1.0F, 100.0F}) {
      sizes.values<float>()[0] = size;
      weights.row(0).assign(test::random_tensor({kOutputs}, 5, -1 / size, 1 / size));
      test::TestModel model;
      model.input("x", {8, kInputs}).weight("sizes", sizes).weight("w", weights);
      model.node("Mul", {"x", "sizes"}, "sized").node("MatMul", {"sized", "w"}, "y").output("y");
      MeasuredModel analysis(
          model.graph(), test::samples_of(model.graph(), test::random_tensor({16, 8, kInputs}, 6)),
          {.metric = LossMetric::L2, .cost = CostMeasure::Bitops});
      const NodeEvidence& layer = analysis.evidence().nodes.at(0);
      QCOMPARE(layer.rounding->equalized, size > 1);
      const double loss = test::option_in(layer, Scheme::Int8).loss.loss.value;
      QVERIFY(size == 1 || loss < 0.1 * analysis.fixed_rule({}).search_loss.loss.value);
      QVERIFY(std::abs(test::option_in(layer, Scheme::Int8).snr_db + 20 * std::log10(loss)) < 1e-6);
    }
  }

  void patches_are_those_that_the_layer_multiplies() {
    const std::map<std::string, Attribute> window{{"strides", Ints{2, 1}},
                                                  {"dilations", Ints{1, 2}},
                                                  {"pads", Ints{1, 0, 2, 1}},
                                                  {"group", int64_t{2}}};
    for (const std::string op : {"Conv", "ConvTranspose"}) {
      test::TestModel model;
      model.input("x", {1, 4, 7, 6}).weight("w", test::random_tensor({4, 2, 3, 2}, 1));
      const SkeletonCompiler compiler(model.node(op, {"x", "w"}, "y", window).output("y").graph());
      const Graph& graph = compiler.graph();
      const Samples samples = test::samples_of(graph, test::random_tensor({1, 4, 7, 6}, 2));
      const std::vector<Tensor> inputs = samples.items[0].inputs();
      const Skeleton skeleton = compiler.compile(layouts_of(inputs));
      const LinearLayer layer = *LinearLayer::of(graph, graph.nodes[0]);
      const PatchSource source{graph.inputs[0].value, &layer,
                               skeleton.work(inputs).layers.at(0).geometry};
      const Patches patches = sample_patches({compiler, samples.items, {}}, {&source, 1}, 1, {})[0];
      // So few are all taken, and every fourth is judged on, last first.
      const Tensor outputs =
          skeleton.run(inputs)[0].reshape({2, 2, source.geometry->output_pixels()});
      const int64_t judged = patches.judging.shape()[0];
      const Tensor expected = outputs.slice(2, 4 * judged - 1, judged, -4).transpose({0, 2, 1});
      QCOMPARE(judged + patches.fitting.shape()[0], source.geometry->output_pixels());
      QVERIFY(test::relative_error(filter_responses(patches.judging, layer.filters, 2, best_isa()),
                                   expected) < 1e-6);
    }
  }
};

ASSAY_SUITE(RefinementsTest)
#include "refinements_test.moc"
