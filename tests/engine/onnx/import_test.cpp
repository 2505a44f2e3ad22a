#include "assay/onnx/import.h"

#include <onnx/onnx_pb.h>

#include <random>

#include "assay/skeleton/summarize.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;
using test::TestModel;

namespace {

TestModel small_network() {
  TestModel model(11);
  return model.input("x", {-1, 2, 4, 4})
      .input("w", {3, 2, 3, 3})
      .weight("w", test::random_tensor({3, 2, 3, 3}, 1))
      .node("Conv", {"x", "w"}, "conv", {{"pads", Ints{1, 1, 1, 1}}, {"strides", Ints{1, 1}}})
      .node("Relu", {"conv"}, "relu")
      .node("MaxPool", {"relu"}, "pool", {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}})
      .node("Constant", {}, "flat", {{"value", Tensor::from_values<int64_t>({0, -1})}})
      .node("Reshape", {"pool", "flat"}, "y")
      .output("y");
}

GraphSummary summary_of(const Graph& graph) { return summarize(graph, assume_layouts(graph, {})); }

}  // namespace

class ImportTest : public QObject {
  Q_OBJECT

 private slots:
  void a_summary_has_names_shapes_macs_and_fusions() {
    const GraphSummary summary = summary_of(small_network().graph());
    QCOMPARE(summary.inputs.size(), 1U);
    QCOMPARE(summary.inputs[0].type, "float32 1x2x4x4");
    QCOMPARE(summary.nodes[0].name, "conv");
    QCOMPARE(summary.nodes[0].macs, 3 * 16 * 18);
    QCOMPARE(summary.nodes[1].fused_into, 0);
    QVERIFY(summary.nodes[3].folded);
    QCOMPARE(summary.nodes[4].output_shapes[0], (Shape{1, 12}));
    QCOMPARE(summary.nodes[4].predecessors, (std::vector{2, 3}));
  }

  void an_open_side_hides_shapes_until_it_is_given() {
    const Graph graph =
        TestModel().input("x", {1, -1}).node("Relu", {"x"}, "y").output("y").graph();
    QVERIFY(!summary_of(graph).nodes[0].output_shapes[0]);
    QCOMPARE(summarize(graph, assume_layouts(graph, {{"x", {1, 5}}})).nodes[0].output_shapes[0],
             (Shape{1, 5}));
    ASSAY_VERIFY_REFUSED(assume_layouts(graph, {{"x", {2, 5}}}), "the model takes 1x<open>");
    ASSAY_VERIFY_REFUSED(assume_layouts(graph, {{"z", {1, 5}}}), "inputs are \"x\"");
  }

  void nodes_out_of_order_run_and_keep_their_ids() {
    TestModel model;
    model.input("x", {2}).node("Neg", {"e"}, "y").node("Abs", {"x"}, "e").output("y");
    QCOMPARE(model.graph().nodes[0].id, 1);
    QCOMPARE(
        test::run_once(model.graph(), {Tensor::from_values<float>({-1, 2})}).to_vector<float>(),
        (std::vector<float>{-1, -2}));
  }

  void unknown_operators_load_and_are_all_named_on_running() {
    TestModel model;
    model.input("x", {2}).node("Twist", {"x"}, "a").node("Relu", {"a"}, "y").output("y");
    model.proto().mutable_graph()->mutable_node(1)->set_domain("com.example");
    QCOMPARE(summary_of(model.graph()).unsupported_ops,
             (std::vector<std::string>{"Twist", "com.example.Relu"}));
    ASSAY_VERIFY_REFUSED(test::run_once(model.graph(), {}), "Twist, com.example.Relu");
  }

  void ids_walk_subgraphs_depth_first() {
    TestModel branch;
    branch.node("Neg", {"early"}, "inner").output("inner");
    TestModel model;
    model.input("x", {2}).node("Abs", {"x"}, "early").node("If", {"x"}, "picked");
    model.node("Relu", {"picked"}, "y").output("y");
    auto& attribute = *model.proto().mutable_graph()->mutable_node(1)->add_attribute();
    attribute.set_name("then_branch");
    attribute.set_type(onnx::AttributeProto::GRAPH);
    *attribute.mutable_g() = branch.proto().graph();
    const GraphSummary summary = summary_of(model.graph());
    QCOMPARE(summary.nodes[2].name, "inner");
    QCOMPARE(summary.nodes[2].parent, 1);
    QCOMPARE(summary.nodes[2].predecessors, std::vector{0});
    QCOMPARE(summary.nodes[3].name, "y");
  }

  void broken_graphs_are_refused_with_the_cause() {
    const auto started = [] { return TestModel().input("x", {2}).output("y"); };
    ASSAY_VERIFY_REFUSED(started().node("Add", {"x", "b"}, "y").node("Neg", {"y"}, "b").graph(),
                         "cycle");
    ASSAY_VERIFY_REFUSED(started().node("Neg", {"ghost"}, "y").graph(), "value \"ghost\"");
    ASSAY_VERIFY_REFUSED(started().node("Neg", {"x"}, "y").node("Abs", {"x"}, "y").graph(),
                         "twice");
    ASSAY_VERIFY_REFUSED(TestModel(6).input("x", {2}).output("x").graph(), "opset 6");
    ASSAY_VERIFY_REFUSED(decode_onnx("<html>Not found</html>"), "not an ONNX model");

    TestModel hollow = started().weight("y", test::counting_tensor({2}));
    hollow.proto().mutable_graph()->mutable_initializer(0)->set_dims(0, 1 << 30);
    ASSAY_VERIFY_REFUSED(hollow.graph(), "initializer \"y\": float32 1073741824 needs");
  }

  void huge_constants_are_left_for_the_run_instead_of_being_folded() {
    TestModel model;
    model.weight("side", Tensor::from_values<int64_t>({30000, 30000}));
    model.node("ConstantOfShape", {"side"}, "big").node("Exp", {"big"}, "dense");
    const GraphSummary summary =
        summary_of(model.node("MatMul", {"dense", "big"}, "y").output("y").graph());
    QVERIFY(summary.nodes[0].folded && !summary.nodes[1].folded);
    QCOMPARE(summary.nodes[2].macs, int64_t{30000} * 30000 * 30000);
  }

  void every_truncation_is_refused() {
    const std::string bytes = small_network().bytes();
    for (size_t size = 1; size < bytes.size(); ++size) {
      QVERIFY(!test::message_of<InputError>([&] { decode_onnx(bytes.substr(0, size)); }).isEmpty());
    }
  }

  void changed_bytes_run_or_are_refused() {
    const std::string bytes = small_network().bytes();
    const Tensor input = test::random_tensor({1, 2, 4, 4}, 2);
    std::mt19937 random(3);
    int refused = 0;
    constexpr int kTrials = 3000;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::string changed = bytes;
      changed[random() % changed.size()] = static_cast<char>(random() % 12);
      // Any other exception fails the test.
      const auto run = [&] { test::run_once(decode_onnx(changed), {input}); };
      refused += test::message_of<InputError>(run).isEmpty() ? 0 : 1;
    }
    QVERIFY(refused > 0 && refused < kTrials);
  }
};

ASSAY_SUITE(ImportTest)
#include "import_test.moc"
