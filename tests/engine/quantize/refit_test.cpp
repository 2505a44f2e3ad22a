#include "engine/quantize/refit.h"

#include "assay/core/parallel.h"
#include "engine/onnx/dialects/dialect.h"
#include "engine/quantize/quantized_model.h"
#include "engine/skeleton/input_layouts.h"
#include "engine/skeleton/routes.h"
#include "engine/skeleton/sample_runner.h"
#include "tests/engine/quantize/refit_cases.h"
#include "tests/support/suite.h"
#include "tests/support/test_model.h"

using namespace assay;
using namespace assay::test;

class RefitTest : public QObject {
  Q_OBJECT

  static constexpr int64_t kInputs = 24;
  static constexpr int64_t kOutputs = 20;
  static constexpr int64_t kRows = 64;
  const Quantization whole_range_ = Quantization::spanning(-1, 1);
  const LinearLayer layer_{random_tensor({kOutputs, kInputs}, 1), std::vector(kOutputs, 0.5F)};

  // Products of one input, each by the weights of that name.
  Graph products(const std::vector<std::string>& weights) const {
    TestModel model;
    model.input("x", {kRows, kInputs}).weight("w", layer_.filters.transpose({1, 0}).clone());
    for (size_t i = 0; i < weights.size(); ++i) {
      const std::string output = "y" + std::to_string(i);
      model.node("MatMul", {"x", weights[i]}, output).output(output);
    }
    return model.graph();
  }

  static QuantizedModel quantized(const Graph& graph, int threads = 1) {
    const Samples samples = split_samples(
        graph, {{"x", related_rows(32 * kRows, kInputs, 3, 2).reshape({32, kRows, kInputs})}}, "");
    const SkeletonCompiler compiled(graph);
    const Target target{best_isa(), threads};
    const GraphSummary summary = summarize(graph, assume_layouts(graph, {}));
    QuantizedModel model;
    with_threads(threads, [&] {
      model = quantize_model(
          {compiled, samples.items, target},
          {graph, summary, average_work(find_routes(compiled, samples.items, target, {})),
           dialects()[0].rules},
          {});
    });
    return model;
  }

  static std::string bytes_of(const NodePlan& plan) {
    return std::string(dequantized_filters(plan.weights.value()).bytes()) +
           std::string(Tensor::from_values(plan.weights->bias).bytes());
  }

  static QuantizedModel without_refits(QuantizedModel model) {
    for (QuantizedNode& node : model.nodes) node.refits.clear();
    return model;
  }

 private slots:
  void each_group_solves_its_normal_equations_with_inputs_that_are_clipped() {
    const Quantization narrow = Quantization::spanning(-0.4F, 0.9F);
    const Tensor rows = related_rows(500, 12, 4, 3);
    const LinearLayer grouped{random_tensor({6, 4}, 4).transpose({1, 0}), {1, 2, 3, 4}, 2};
    const LinearLayer refitted = refitted_layer(grouped, rows, narrow, best_isa());
    for (int64_t filter = 0; filter < 4; ++filter) {
      const Numbers expected = naive_refit(rows.slice(1, filter / 2 * 6, 6),
                                           grouped.filters.row(filter).to_vector<double>(), narrow);
      const Numbers actual = refitted.filters.row(filter).to_vector<double>();
      for (size_t i = 0; i < actual.size(); ++i) QVERIFY(std::abs(actual[i] - expected[i]) < 2e-3);
      QVERIFY(std::abs(refitted.bias[filter] - grouped.bias[filter] - expected.back()) < 2e-3);
    }
  }

  void a_long_filter_is_fitted_in_blocks_whose_biases_add_up() {
    const Tensor rows = related_rows(700, 642, 300, 3);
    const LinearLayer long_filter{random_tensor({1, 642}, 4), {0}};
    const LinearLayer refitted = refitted_layer(long_filter, rows, whole_range_, best_isa());
    double bias = 0;
    for (const int64_t first : {0, 321}) {
      Numbers expected =
          naive_refit(rows.slice(1, first, 321),
                      long_filter.filters.slice(1, first, 321).to_vector<double>(), whole_range_);
      bias += expected.back();
      expected.pop_back();
      QVERIFY(relative_error(refitted.filters.slice(1, first, 321),
                             Tensor::from_values(expected).reshape({1, 321})) < 0.01);
    }
    QVERIFY(std::abs(refitted.bias[0] - bias) < 1e-4);
  }

  void it_is_kept_for_inputs_that_move_together_and_not_for_independent_ones() {
    for (const int64_t sources : {int64_t{3}, kInputs}) {
      const Patches patches{related_rows(1500, kInputs, sources, 2),
                            related_rows(500, kInputs, sources, 3)};
      const QuantizedWeights rival = fit_weights(layer_, patches, 127, best_isa()).weights;
      const auto fitted =
          LayerRefit(layer_, patches, whole_range_, best_isa()).improve_on(rival, 127);
      QCOMPARE(promises_refit(layer_, patches, whole_range_, best_isa()), sources < kInputs);
      QCOMPARE(fitted.has_value() && fitted->refits, sources < kInputs);
    }
  }

  void a_fit_that_fails_on_the_judging_patches_is_dropped() {
    const Patches patches{related_rows(1500, kInputs, 3, 2), related_rows(500, kInputs, 4, 3)};
    const QuantizedWeights rival = round_to_nearest(layer_.filters, layer_.bias, 127);
    QVERIFY(!LayerRefit(layer_, patches, whole_range_, best_isa()).improve_on(rival, 127));
  }

  void a_gain_on_one_judging_patch_alone_is_no_evidence() {
    const Tensor fitting = related_rows(1500, kInputs, 3, 2);
    const Tensor judging = related_rows(8, kInputs, 3, 3);
    const QuantizedWeights rival = round_to_nearest(layer_.filters, layer_.bias, 127);
    const auto is_kept = [&] {
      return LayerRefit(layer_, {fitting, judging}, whole_range_, best_isa())
          .improve_on(rival, 127)
          .has_value();
    };
    QVERIFY(is_kept());
    judging.slice(0, 1, 7).assign(Tensor::from_scalar(0.0F));
    QVERIFY(!is_kept());
  }

  void an_int8_plan_loses_less_on_new_inputs() {
    const Graph graph = products({"w"});
    const QuantizedModel model = quantized(graph);
    const std::vector fresh{related_rows(kRows, kInputs, 3, 7)};
    const auto loss_of = [&](const QuantizedModel& one) {
      const Plan plan{"", {{0, one.node_plan(0, {Scheme::Int8})}}};
      return relative_error(SampleRunner(SkeletonCompiler(graph), plan, {}).run(fresh)[0],
                            run_once(graph, fresh));
    };
    QVERIFY(model.weights_of(0, {Scheme::Int8}).refits);
    QVERIFY(loss_of(model) < 0.75 * loss_of(without_refits(model)));
  }

  void other_schemes_and_other_ranges_keep_the_weights_that_they_had() {
    QuantizedModel model = quantized(products({"w"}));
    const auto is_changed = [&](Scheme scheme) {
      return bytes_of(model.node_plan(0, {scheme})) !=
             bytes_of(without_refits(model).node_plan(0, {scheme}));
    };
    QVERIFY(is_changed(Scheme::Int8) && !is_changed(Scheme::Dynamic));
    QVERIFY(!model.node_plan(0, {Scheme::Int16}).weights);
    model.values[0].range.high *= 0.9F;
    QVERIFY(!is_changed(Scheme::Int8));
  }

  void layers_that_share_weights_are_not_refitted() {
    const QuantizedModel model = quantized(products({"w", "w"}));
    QVERIFY(model.nodes.at(0).refits.empty() && model.nodes.at(1).refits.empty());
  }

  void the_weights_are_the_same_at_any_thread_count() {
    TestModel chain;
    chain.input("x", {kRows, kInputs}).weight("a", random_tensor({kInputs, kInputs}, 5));
    chain.weight("b", random_tensor({kInputs, kOutputs}, 6)).node("MatMul", {"x", "a"}, "h");
    const Graph graph = chain.node("MatMul", {"h", "b"}, "y").output("y").graph();
    const QuantizedModel one = quantized(graph, 1);
    const QuantizedModel several = quantized(graph, 3);
    for (size_t index = 0; index < 2; ++index) {
      const Form form = *std::ranges::find(one.nodes.at(index).forms, Scheme::Int8, &Form::scheme);
      QVERIFY(one.weights_of(index, form).refits);
      QVERIFY(bytes_of(one.node_plan(index, form)) == bytes_of(several.node_plan(index, form)));
    }
  }
};

ASSAY_SUITE(RefitTest)
#include "refit_test.moc"
