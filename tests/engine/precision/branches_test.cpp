#include <onnx/onnx_pb.h>

#include "assay/onnx/export.h"
#include "assay/onnx/import.h"
#include "assay/precision/checked_export.h"
#include "engine/precision/loss/output_loss.h"
#include "engine/precision/measured_model.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

namespace {

constexpr NodeId kThenLayer = 2;
constexpr NodeId kElseLayer = 4;

// flag ? concat(x w, x) : (100 x) v
Graph forked_layers() {
  test::TestModel then_side;
  then_side.weight("w", test::random_tensor({16, 16}, 1)).node("MatMul", {"x", "w"}, "left");
  then_side.node("Concat", {"left", "x"}, "both", {{"axis", int64_t{1}}}).output("both");
  test::TestModel else_side;
  else_side.weight("v", test::random_tensor({16, 32}, 2)).node("MatMul", {"large", "v"}, "right");
  else_side.weight("hundred", Tensor::from_scalar(100.0F)).node("Mul", {"x", "hundred"}, "large");
  test::TestModel model;
  model.input("x", {4, 16}).input("flag", {});
  model.node("Cast", {"flag"}, "c", {{"to", int64_t{onnx::TensorProto::BOOL}}});
  return model.branch("c", {"y"}, then_side, else_side.output("right")).output("y").graph();
}

// Of 64 samples, the first `taking_then` take the "then" branch.
Samples forked_samples(int taking_then) {
  std::vector<float> flags(64);
  std::fill_n(flags.begin(), taking_then, 1.0F);
  const NamedTensors arrays{{"x", test::random_tensor({64, 4, 16}, 3)},
                            {"flag", Tensor::from_values(flags)}};
  return split_samples(forked_layers(), arrays, "samples");
}

}  // namespace

class BranchesTest : public QObject {
  Q_OBJECT

 private slots:
  void each_branch_is_calibrated_on_its_own_samples_and_weighted_by_them() {
    MeasuredModel analysis(forked_layers(), forked_samples(48), {.cost = CostMeasure::Bitops});
    const std::vector<NodeEvidence>& layers = analysis.evidence().nodes;
    QCOMPARE(layers.size(), 2U);
    QCOMPARE(layers[0].macs, 4 * 16 * 16 * 3 / 4);
    QCOMPARE(layers[1].macs, 4 * 16 * 32 / 4);
    const Plan plain = analysis.fixed_rule_plan();
    QVERIFY(std::abs(plain.nodes.at(kThenLayer).input.scale * 255 / 2 - 1) < 0.05);
    QVERIFY(std::abs(plain.nodes.at(kElseLayer).input.scale * 255 / 200 - 1) < 0.05);
    const PrecisionReport report = AutomaticPrecisionSelector().select(analysis);
    QCOMPARE(report.chosen.int8_nodes, (std::vector{kThenLayer, kElseLayer}));
    QVERIFY(report.verdict.loss > 1e-3 && report.verdict.loss < 0.02);
    const ExportCheck check = check_export(forked_layers(), report.plan,
                                           decode_onnx(encode_onnx(forked_layers(), report.plan)),
                                           analysis.search_samples(), {});
    QVERIFY(check.difference < 0.1 * check.plan_loss);
  }

  void a_convolution_may_lie_in_a_branch_that_some_samples_skip() {
    test::TestModel then_side;
    then_side.weight("w", test::random_tensor({8, 8, 1, 1}, 1)).node("Conv", {"x", "w"}, "left");
    test::TestModel else_side;
    else_side.node("Neg", {"x"}, "right");
    test::TestModel model;
    model.input("x", {1, 8, 4, 4}).input("flag", {});
    model.node("Cast", {"flag"}, "c", {{"to", int64_t{onnx::TensorProto::BOOL}}});
    model.branch("c", {"y"}, then_side.output("left"), else_side.output("right"));
    const Graph graph = model.output("y").graph();
    std::vector<float> flags(64);
    for (size_t index = 0; index < flags.size(); index += 2) flags[index] = 1;
    const NamedTensors arrays{{"x", test::random_tensor({64, 1, 8, 4, 4}, 2)},
                              {"flag", Tensor::from_values(flags)}};
    MeasuredModel analysis(graph, split_samples(graph, arrays, "samples"),
                           {.cost = CostMeasure::Bitops});
    const PrecisionReport report = AutomaticPrecisionSelector().select(analysis);
    QCOMPARE(report.chosen.int8_nodes, std::vector{kThenLayer});
    QVERIFY(report.verdict.loss > 1e-3 && report.verdict.loss < 0.02);
  }

  void an_export_keeps_a_branch_s_quantised_weights_in_that_branch() {
    const MeasuredModel analysis(forked_layers(), forked_samples(32),
                                 {.cost = CostMeasure::Bitops});
    onnx::ModelProto exported;
    QVERIFY(exported.ParseFromString(encode_onnx(
        forked_layers(), analysis.plan_for(analysis.evidence().all_in(Scheme::Dynamic)))));
    const auto weights_in = [](const onnx::GraphProto& body) {
      return std::ranges::count_if(body.initializer(),
                                   [](const auto& tensor) { return tensor.dims_size() == 2; });
    };
    QCOMPARE(weights_in(exported.graph()), 0);
    for (const auto& branch : exported.graph().node(1).attribute())
      QCOMPARE(weights_in(branch.g()), 1);
  }

  void a_value_inside_a_branch_can_be_watched() {
    const Graph graph = forked_layers();
    const Graph watching =
        decode_onnx(encode_onnx(graph, {}, {.watched = {graph.value_named("large")}}));
    const Tensor x = test::random_tensor({4, 16}, 1);
    for (const float flag : {0.0F, 1.0F}) {
      const std::vector<Tensor> inputs{x, Tensor::from_scalar(flag)};
      const Tensor seen = Skeleton(watching, layouts_of(inputs)).run(inputs).at(1);
      QVERIFY(flag == 1 ? seen.size() == 0 : seen.values<float>()[5] == 100 * x.values<float>()[5]);
    }
  }

  void layers_of_every_route_are_timed() {
    const MeasuredModel analysis(forked_layers(), forked_samples(32));
    QCOMPARE(analysis.evidence().nodes.size(), 2U);
    for (const NodeEvidence& layer : analysis.evidence().nodes) {
      for (const Option& candidate : layer.options) {
        QVERIFY(candidate.time && candidate.time->median_ms > 0);
      }
    }
  }

  void a_layer_that_no_sample_reaches_stays_in_fp32() {
    const auto nodes = AutomaticPrecisionSelector().analyze_graph(
        forked_layers(), forked_samples(64), {.cost = CostMeasure::Bitops});
    QCOMPARE(nodes.at(kThenLayer).scheme, Scheme::Int8);
    QCOMPARE(nodes.at(kElseLayer).scheme, Scheme::Fp32);
    QVERIFY(nodes.at(kElseLayer).reasoning.starts_with("No sample reaches it"));
  }

  void a_layer_that_only_a_held_out_sample_reaches_has_no_int8_form() {
    const AnalysisOptions options{.cost = CostMeasure::Bitops};
    Samples samples = forked_samples(64);
    const MeasuredModel trial(forked_layers(), samples, options);
    const auto held =
        std::ranges::find(samples.items, trial.held_out_samples()[0].origin, &Sample::origin);
    *held = forked_samples(0).items[0];
    const MeasuredModel analysis(forked_layers(), samples, options);
    QVERIFY(analysis.evidence().nodes.at(1).obstacle.starts_with("only held-out samples"));
  }

  void a_concat_inside_a_branch_is_judged_in_parts() {
    const Graph graph = forked_layers();
    QCOMPARE(judged_values(graph, LossMetric::L2),
             (std::vector{graph.value_named("left"), graph.value_named("x"),
                          graph.value_named("right")}));
  }
};

ASSAY_SUITE(BranchesTest)
#include "branches_test.moc"
