#include "assay/onnx/import.h"

#include <onnx/onnx_pb.h>

#include <cmath>
#include <random>

#include "assay/skeleton/skeleton.h"
#include "engine/skeleton/input_layouts.h"
#include "tests/support/lower_graph.h"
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
  void a_summary_has_the_attributes_of_the_file_whatever_import_makes_of_them() {
    TestModel model(9);
    model.input("x", {2, 3})
        .node("Softmax", {"x"}, "soft")
        .node("Clip", {"soft"}, "clip", {{"min", 0.25F}})
        .node("Unknown", {"clip"}, "y",
              {{"list", Ints(17, 7)},
               {"text", std::string(201, 'a')},
               {"table", test::random_tensor({2, 5}, 1)}})
        .output("y");
    const GraphSummary summary = summary_of(model.graph());
    using Texts = std::map<std::string, std::string>;
    QCOMPARE(summary.nodes[0].attributes, Texts{});
    QCOMPARE(summary.nodes[1].attributes, (Texts{{"min", "0.25"}}));
    QCOMPARE(summary.nodes[2].attributes,
             (Texts{{"list", "[7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, …]"},
                    {"text", std::string(200, 'a') + "…"},
                    {"table", "float32 2x5"}}));
  }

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

  void the_suggested_shape_has_the_inputs_rank_and_known_extents() {
    const auto refusal_for = [](const Shape& shape) {
      const Graph graph =
          TestModel().input("x", shape).node("Relu", {"x"}, "y").output("y").graph();
      return assume_layouts(graph, {}).require_all();
    };
    ASSAY_VERIFY_REFUSED(refusal_for({1, -1}), "--shape x=1xA.");
    ASSAY_VERIFY_REFUSED(refusal_for({-1, 3, -1, -1}), "--shape x=Ax3xBxC.");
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

  void a_model_of_any_opset_is_summarised_and_only_refused_on_running() {
    for (const int opset : {kOldestOpset - 1, kNewestOpset + 1}) {
      const Graph graph =
          TestModel(opset).input("x", {2}).node("Neg", {"x"}, "y").output("y").graph();
      QCOMPARE(summary_of(graph).nodes.at(0).op, "Neg");
      ASSAY_VERIFY_REFUSED(test::run_once(graph, {}), "is not supported: Assay runs 7 to");
    }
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
    ASSAY_VERIFY_REFUSED(decode_onnx("<html>Not found</html>"), "not an ONNX model");

    TestModel hollow = started().weight("y", test::counting_tensor({2}));
    hollow.proto().mutable_graph()->mutable_initializer(0)->set_dims(0, 1 << 30);
    ASSAY_VERIFY_REFUSED(hollow.graph(), "initializer \"y\": 1073741824 needs");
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

  void a_small_file_cannot_ask_for_endless_constants_or_memory() {
    const auto fan = [](const Ints& side, int count) {
      TestModel model;
      model.weight("side", Tensor::from_values(side)).node("ConstantOfShape", {"side"}, "big");
      for (int index = 0; index < count; ++index) {
        model.node("Neg", {"big"}, std::to_string(index)).output(std::to_string(index));
      }
      return model.graph();
    };
    const Graph constants = fan({4096, 4096}, 1000);
    ASSAY_VERIFY_REFUSED(lower_graph(constants, {}, nullptr), "past the limit of 512 MiB");
    ASSAY_VERIFY_REFUSED(Skeleton(fan({40000, 40000}, 1000), {}), "one run needs 5960.5 GiB");
    ASSAY_VERIFY_REFUSED(Skeleton(fan({1 << 20, 1 << 20}, 1), {}), "(ConstantOfShape)");
  }

  void nesting_and_nodes_are_limited() {
    const auto nested = [](int depth) {
      TestModel leaf;
      leaf.output("x");
      TestModel model = TestModel().node("Neg", {"x"}, "y").output("y");
      for (int integer = 0; integer < depth; ++integer) {
        model = TestModel().branch("c", {"y"}, model, leaf).output("y");
      }
      return model.input("x", {}).node("Cast", {"x"}, "c", {{"to", int64_t{9}}}).graph();
    };
    QCOMPARE(
        test::run_once(nested(kMaxGraphNesting), {Tensor::from_scalar(2.0F)}).to_vector<float>(),
        std::vector{-2.0F});
    ASSAY_VERIFY_REFUSED(nested(kMaxGraphNesting + 1), "nested more than 64 deep");
    ASSAY_VERIFY_REFUSED(nested(200), "damaged");

    TestModel crowded;
    for (int64_t node = 0; node <= kMaxNodes; ++node) crowded.proto().mutable_graph()->add_node();
    ASSAY_VERIFY_REFUSED(crowded.graph(), "limit of 1000000 nodes");
  }

  void scalars_and_empty_tensors_pass_through() {
    TestModel model;
    model.input("x", {}).input("none", {0, 2}).weight("empty", Tensor(DType::Float32, {0, 2}));
    model.weight("half", Tensor::from_scalar(0.5F)).node("Mul", {"x", "half"}, "y").output("y");
    model.node("Add", {"none", "empty"}, "sum").node("Mul", {"sum", "x"}, "z").output("z");
    const std::vector inputs{Tensor::from_scalar(3.0F), Tensor(DType::Float32, {0, 2})};
    const std::vector<Tensor> outputs = Skeleton(model.graph(), layouts_of(inputs)).run(inputs);
    QCOMPARE(outputs[0].shape(), Shape{});
    QCOMPARE(outputs[0].values<float>()[0], 1.5F);
    QCOMPARE(outputs[1].shape(), (Shape{0, 2}));
  }

  void a_float16_model_runs_in_float32() {
    TestModel model;
    model.input("x", {2}).weight("raw", Tensor(DType::Float32, {2}));
    model.weight("listed", Tensor(DType::Float32, {2})).node("Mul", {"x", "raw"}, "m");
    onnx::GraphProto& proto =
        *model.node("Add", {"m", "listed"}, "y").output("y").proto().mutable_graph();
    proto.mutable_input(0)->mutable_type()->mutable_tensor_type()->set_elem_type(
        onnx::TensorProto::FLOAT16);
    for (auto& weight : *proto.mutable_initializer())
      weight.set_data_type(onnx::TensorProto::FLOAT16);
    proto.mutable_initializer(0)->set_raw_data("\x00\x3e\x00\xc0", 4);  // 1.5 and -2.
    proto.mutable_initializer(1)->clear_raw_data();
    for (const int bits : {0x3800, 0x7bff}) proto.mutable_initializer(1)->add_int32_data(bits);
    QCOMPARE(test::run_once(model.graph(), {Tensor::from_values<float>({2, 1})}).to_vector<float>(),
             (std::vector<float>{3.5F, 65502}));
    QVERIFY(summary_of(model.graph()).notes.at(0).find("float16") != std::string::npos);
  }

  void a_cast_to_float16_rounds() {
    TestModel model;
    model.input("x", {3}).node("Cast", {"x"}, "y", {{"to", int64_t{onnx::TensorProto::FLOAT16}}});
    const Tensor x = Tensor::from_values<float>({2049, 2051, -1e5F});
    QVERIFY(test::run_once(model.output("y").graph(), {x}).to_vector<float>() ==
            (std::vector<float>{2048, 2052, -INFINITY}));
  }

  void a_hidden_size_whose_macs_would_overflow_is_refused() {
    TestModel model;
    model.input("x", {1, 3, 2}).input("w", {1, 4, 2}).input("r", {1, 4, 4});
    model.node("RNN", {"x", "w", "r"}, "y", {{"hidden_size", int64_t{INT32_MAX}}}).output("y");
    QVERIFY(!summary_of(model.graph()).nodes[0].problem.empty());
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
