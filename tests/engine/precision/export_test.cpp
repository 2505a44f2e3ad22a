#include "assay/onnx/export.h"

#include <onnx/onnx_pb.h>

#include <cfloat>
#include <cmath>

#include "assay/onnx/import.h"
#include "assay/precision/checked_export.h"
#include "tests/engine/precision/precision_cases.h"
#include "tests/support/suite.h"

using namespace assay;
using test::random_tensor;
using test::TestModel;

namespace {

// Each channel along the axis is a few times smaller than the last, so that equalising helps.
Tensor uneven(const Shape& shape, uint64_t seed, int axis) {
  Tensor values = random_tensor(shape, seed);
  const int64_t stride = values.layout().stride(axis);
  for (int64_t i = 0; i < values.size(); ++i) {
    values.values<float>()[i] *= std::pow(0.25F, static_cast<float>(i / stride % shape[axis] % 4));
  }
  return values;
}

// The exported file, run node by node in floats, is the independent account of a plan.
struct Exported {
  Exported(const TestModel& model, const Tensor& inputs, int weight_bits = 8)
      : graph(model.graph()),
        samples(test::samples_of(graph, inputs)),
        analysis(graph, samples, {.cost = CostMeasure::Bitops, .weight_bits = weight_bits}) {}

  Graph file(const Selection& selection) const {
    return decode_onnx(encode_onnx(graph, analysis.plan_for(selection)));
  }

  // In every integer scheme, the file does what the plan does, and loses less than `most`.
  void verify(double most = 0.05) const {
    for (const Scheme scheme : {Scheme::Int8, Scheme::Int16, Scheme::Dynamic}) {
      const Selection selection = analysis.all_in(scheme);
      QVERIFY(std::ranges::count(selection, Scheme::Fp32) == 0 && !selection.empty());
      const ExportCheck check = check_export(graph, analysis.plan_for(selection), file(selection),
                                             analysis.search_samples(), {});
      QVERIFY2(check.plan_loss < most && check.difference < 0.25 * check.plan_loss + 1e-6,
               fmt::format("{}: {} from fp32, and {} from the file", kSchemeNames.name(scheme),
                           check.plan_loss, check.difference)
                   .c_str());
    }
  }

  Graph graph;
  Samples samples;
  PrecisionAnalysis analysis;
};

QString operators_of(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) {
    if (node.op == "DequantizeLinear" && graph.constant(node.input(0)) != nullptr) continue;
    text += node.op == "QuantizeLinear" ? "Q" : node.op == "DequantizeLinear" ? "DQ" : node.op;
    text += &node == &graph.nodes.back() ? "" : " ";
  }
  return QString::fromStdString(text);
}

TestModel conv_chain(int layers) {
  TestModel model;
  model.input("x", {1, 8, 6, 6});
  std::string last = "x";
  for (int layer = 0; layer < layers; ++layer) {
    const std::string name = fmt::format("conv{}", layer);
    model.weight(name + "w", random_tensor({8, 8, 1, 1}, layer + 1));
    model.node("Conv", {last, name + "w"}, name).node("Relu", {name}, name + "out");
    last = name + "out";
  }
  return model.output(last);
}

TestModel product_with(const Tensor& weights, const Tensor& bias) {
  TestModel model;
  model.input("x", {4, 16}).weight("w", weights).weight("b", bias);
  return model.node("MatMul", {"x", "w"}, "p").node("Add", {"p", "b"}, "y").output("y");
}

}  // namespace

class ExportTest : public QObject {
  Q_OBJECT

  const Tensor rows_ = random_tensor({16, 4, 16}, 9);
  const Tensor images_ = random_tensor({16, 8, 6, 6}, 9);

 private slots:
  void convolutions_of_every_kind_keep_what_was_fused_into_them() {
    for (const std::string op : {"Conv", "ConvTranspose"}) {
      for (const int64_t groups : {1, 2, 8}) {
        for (const char* activation :
             {"Identity", "Relu", "Clip", "LeakyRelu", "HardSwish", "HardSigmoid"}) {
          TestModel model;
          model.input("x", {1, 8, 6, 6}).weight("w", uneven({8, 8 / groups, 3, 3}, 1, 0));
          model.weight("b", uneven({8}, 2, 0)).weight("low", Tensor::from_scalar(0.1F));
          model.node(op, {"x", "w", "b"}, "c", {{"group", groups}, {"pads", Ints{1, 1, 1, 1}}});
          model.node(groups == 2 ? "Add" : "Identity",
                     groups == 2 ? TestModel::Names{"c", "x"} : TestModel::Names{"c"}, "d");
          const std::string before = groups == 2 ? "d" : "c";
          model.node(activation,
                     std::string(activation) == "Clip" ? TestModel::Names{before, "low"}
                                                       : TestModel::Names{before},
                     "a");
          model.weight("v", random_tensor({8, 1, 1, 1}, 3));
          model.node("Conv", {"a", "v"}, "y", {{"group", int64_t{8}}}).output("y");
          Exported(model, uneven({16, 8, 6, 6}, 4, 1)).verify();
        }
      }
    }
  }

  void gemm_keeps_its_factors_its_transposes_and_any_addend() {
    for (const Shape& addend : {Shape{}, Shape{8}, Shape{1, 8}, Shape{4, 1}, Shape{4, 8}}) {
      TestModel model;
      model.input("x", {16, 4})
          .weight("w", random_tensor({8, 16}, 1))
          .weight("c", random_tensor(addend, 2));
      model.node("Gemm", {"x", "w", "c"}, "y",
                 {{"alpha", 0.5F}, {"beta", 3.0F}, {"transA", int64_t{1}}, {"transB", int64_t{1}}});
      Exported(model.output("y"), uneven({16, 16, 4}, 3, 1)).verify();
    }
  }

  void a_bias_may_have_leading_axes() {
    for (const Shape& shape : {Shape{1, 8}, Shape{1, 1, 8}}) {
      Exported(product_with(random_tensor({16, 8}, 1), random_tensor(shape, 2)), rows_).verify();
    }
  }

  void a_channel_of_tiny_or_zero_weights_keeps_its_bias() {
    Tensor weights = random_tensor({16, 8}, 1);
    weights.slice(1, 0, 1).assign(Tensor::from_scalar(0.0F));
    weights.slice(1, 1, 1).assign(random_tensor({16, 1}, 2, -1e-12F, 1e-12F));
    Exported(product_with(weights, random_tensor({8}, 3, 50, 100)), rows_).verify(1e-3);
  }

  void a_constant_or_all_zero_input_has_a_range() {
    for (const float value : {0.0F, 3.0F, -3.0F}) {
      Exported(product_with(random_tensor({16, 8}, 1), random_tensor({8}, 2)),
               Tensor::from_scalar(value, {8, 4, 16}))
          .verify(0.01);
    }
  }

  void a_shared_weight_may_take_another_scheme_in_each_node() {
    TestModel model;
    model.input("x", {4, 16}).weight("w", random_tensor({16, 16}, 1));
    model.node("MatMul", {"x", "w"}, "a")
        .node("MatMul", {"a", "w"}, "b")
        .node("MatMul", {"b", "w"}, "y");
    const Exported exported(model.output("y"), rows_);
    exported.verify();
    const Selection mixed{Scheme::Int16, Scheme::Fp32, Scheme::Int8};
    const ExportCheck check = check_export(exported.graph, exported.analysis.plan_for(mixed),
                                           exported.file(mixed), exported.samples.items, {});
    QVERIFY(check.difference < 0.25 * check.plan_loss);
  }

  void an_attention_mask_is_left_in_fp32() {
    Tensor mask = Tensor::zeros(DType::Float32, {16});
    mask.values<float>()[3] = -FLT_MAX;
    TestModel model;
    model.input("x", {4, 16}).weight("w", random_tensor({16, 16}, 1)).weight("mask", mask);
    model.node("MatMul", {"x", "w"}, "scores").node("Add", {"scores", "mask"}, "masked");
    model.node("Softmax", {"masked"}, "shares").node("MatMul", {"shares", "w"}, "y").output("y");
    Exported(model, rows_).verify();

    Tensor blind = random_tensor({16, 16}, 2);
    blind.row(3).assign(Tensor::from_scalar(0.0F));
    model.weight("blind", blind).node("MatMul", {"masked", "blind"}, "z").output("z");
    const Exported exported(model, rows_);
    QVERIFY(test::mentions(exported.analysis.layers().at(2).int8_obstacle, "as a mask would"));
  }

  void empty_tensors_take_no_part() {
    TestModel model;
    model.input("x", {-1, 16})
        .weight("w", random_tensor({16, 8}, 1))
        .node("MatMul", {"x", "w"}, "y");
    const Graph graph = model.output("y").graph();
    Samples samples = test::samples_of(graph, rows_);
    for (const size_t index : {0, 5, 6})
      samples.items[index] = Sample::of({Tensor(DType::Float32, {0, 16})});
    PrecisionAnalysis analysis(graph, samples, test::by_bitops());
    const PrecisionReport report = AutomaticPrecisionSelector().select(analysis);
    QCOMPARE(report.verdict.int8_mac_share, 1.0);
    QVERIFY(check_export(graph, report.plan, decode_onnx(encode_onnx(graph, report.plan)),
                         samples.items, {})
                .file_loss < 0.02);

    PrecisionAnalysis nothing(graph, {{samples.items[0], samples.items[5]}}, test::by_bitops());
    QVERIFY(AutomaticPrecisionSelector().select(nothing).verdict.meets_criteria);
  }

  void a_model_that_is_quantised_already_stays_as_it_is() {
    const Exported first(conv_chain(2), images_);
    const Graph quantized = first.file({Scheme::Int8, Scheme::Dynamic});
    PrecisionAnalysis again(quantized, first.samples, test::by_bitops());
    const PrecisionReport report = AutomaticPrecisionSelector().select(again);
    QVERIFY(report.chosen.schemes.empty() &&
            test::mentions(report.verdict.finding, "quantised it already"));
    QCOMPARE(operators_of(decode_onnx(encode_onnx(quantized, report.plan))),
             operators_of(quantized));
  }

  void int8_convolutions_are_laid_out_for_a_runtime_to_fuse() {
    const Exported exported(conv_chain(3), images_);
    QCOMPARE(operators_of(exported.file({Scheme::Int8, Scheme::Int8, Scheme::Int8})),
             "Q DQ Conv Q DQ Conv Q DQ Conv Q DQ");
    const QString mixed =
        operators_of(exported.file({Scheme::Int8, Scheme::Fp32, Scheme::Dynamic}));
    QVERIFY(mixed.startsWith("Q DQ Conv Q DQ Mul Conv Relu "));
    QVERIFY(mixed.contains("DynamicQuantizeLinear ConvInteger Cast Mul Mul "));
  }

  void levels_reach_only_operators_that_a_runtime_fuses_safely() {
    for (const std::string op : {"MaxPool", "AveragePool"}) {
      TestModel model = conv_chain(1);
      model.proto().mutable_graph()->clear_output();
      model.node(op, {"conv0out"}, "pooled", {{"kernel_shape", Ints{2, 2}}});
      const Exported exported(model.node("Conv", {"pooled", "conv0w"}, "y").output("y"), images_);
      QVERIFY(operators_of(exported.file({Scheme::Int8, Scheme::Int8}))
                  .contains(op == "MaxPool" ? "Q DQ MaxPool Q DQ" : "Q DQ Mul AveragePool"));
    }
  }

  void weights_are_signed_only_where_they_cannot_saturate() {
    for (const int bits : {7, 8}) {
      const Graph file = Exported(conv_chain(1), images_, bits).file({Scheme::Int8});
      const Tensor& levels = *file.constant(file.value_named("conv0/weights"));
      QCOMPARE(levels.dtype(), bits == 7 ? DType::Int8 : DType::UInt8);
      QCOMPARE(std::ranges::max(levels.to_vector<int32_t>()), bits == 7 ? 63 : 255);
    }
  }

  void the_ends_and_the_metadata_are_the_original_s() {
    TestModel model(11);
    model.input("x", {-1, 2, 3}).node("Softmax", {"x"}, "y").output("y");
    model.proto().add_metadata_props()->set_key("classes");
    onnx::ModelProto file;
    QVERIFY(file.ParseFromString(encode_onnx(model.graph())));
    QCOMPARE(file.opset_import(0).version(), 21);
    QCOMPARE(file.metadata_props(0).key(), "classes");
    QCOMPARE(file.graph().input(0).SerializeAsString(),
             model.proto().graph().input(0).SerializeAsString());
    const Tensor x = random_tensor({2, 2, 3}, 1);
    QVERIFY(test::relative_error(test::run_once(decode_onnx(file.SerializeAsString()), {x}),
                                 test::run_once(model.graph(), {x})) < 1e-6);
  }

  void a_file_that_is_not_the_plan_fails_the_check() {
    const Exported exported(conv_chain(2), images_);
    const Selection selection = exported.analysis.all_in(Scheme::Int8);
    Graph file = exported.file(selection);
    file.values[file.value_named("conv1/weight_scales")].constant->values<float>()[0] *= 2;
    const Plan plan = exported.analysis.plan_for(selection);
    const auto check = [&graph = exported.graph, &samples = exported.samples, &plan, &file] {
      check_export(graph, plan, file, samples.items, {});
    };
    QVERIFY(test::message_of<Error>(check).contains("differs from the plan"));
  }
};

ASSAY_SUITE(ExportTest)
#include "export_test.moc"
