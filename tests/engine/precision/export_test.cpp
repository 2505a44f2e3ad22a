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

}  // namespace

// The exported file, run node by node in floats, is the independent account of a plan.
struct Exported {
  Exported(const TestModel& model, const Tensor& inputs, int weight_bits = 0)
      : graph(model.graph()),
        samples(test::samples_of(graph, inputs)),
        analysis(graph, samples, {.cost = CostMeasure::Bitops, .weight_bits = weight_bits}) {}

  Plan plan(const std::vector<Scheme>& schemes) const {
    return analysis.plan_for(test::selection_of(analysis.evidence(), schemes));
  }
  Graph file(const std::vector<Scheme>& schemes) const {
    return decode_onnx(encode_onnx(graph, plan(schemes)));
  }

  // In every integer scheme, the file does what the plan does, and loses less than `most`.
  void verify(double most = 0.05) const {
    for (const Scheme scheme : {Scheme::Int8, Scheme::Int16, Scheme::Dynamic}) {
      const std::vector all(analysis.evidence().nodes.size(), scheme);
      QVERIFY(!all.empty());
      const ExportCheck check =
          check_export(graph, plan(all), file(all), analysis.search_samples(), {});
      QVERIFY2(check.plan_loss < most && check.difference < 0.25 * check.plan_loss + 1e-6,
               fmt::format("{}: {} from fp32, and {} from the file", kSchemeNames.name(scheme),
                           check.plan_loss, check.difference)
                   .c_str());
    }
  }

  Graph graph;
  Samples samples;
  MeasuredModel analysis;
};

namespace {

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
  void the_engine_may_round_a_residual_that_only_layers_read() {
    for (const bool is_output : {false, true}) {
      TestModel model;
      model.input("x", {1, 8, 6, 6}).weight("first", uneven({8, 8, 1, 1}, 1, 0));
      model.weight("second", uneven({8, 8, 1, 1}, 2, 0))
          .weight("third", uneven({8, 8, 1, 1}, 3, 0));
      model.node("Conv", {"x", "first"}, "a").node("Add", {"a", "x"}, "b").node("Relu", {"b"}, "r");
      model.node("Conv", {"r", "second"}, "c").node("Conv", {"c", "third"}, "d");
      model.node("Add", {"r", "d"}, "y").output("y");
      if (is_output) model.output("r");
      const Graph graph = model.graph();
      const MeasuredModel analysis(graph, test::samples_of(graph, uneven({32, 8, 6, 6}, 9, 1)), {});
      const Evidence& evidence = analysis.evidence();
      Selection selection = evidence.all_in(Scheme::Int8);
      const Plan plain = analysis.plan_for(selection);
      const std::vector<Option>& options = evidence.nodes[2].options;
      const auto rounds = std::ranges::find_if(
          options, [](const Option& option) { return option.form.rounds_residual; });
      QCOMPARE(rounds == options.end(), is_output);
      if (is_output) continue;
      QCOMPARE(describe_form(evidence.nodes[2], rounds->form), "int8 (8-bit residual)");
      QVERIFY(rounds->snr_db < test::option_in(evidence.nodes[2], Scheme::Int8).snr_db);

      selection[2] = rounds - options.begin();
      const Plan plan = analysis.plan_for(selection);
      const NodePlan& reader = plan.nodes.at(evidence.nodes[1].id);
      QVERIFY(!reader.input_factors.empty());
      QVERIFY(plan.nodes.at(evidence.nodes[2].id).residual ==
              (ChannelQuantization{reader.input, reader.input_factors}));
      const auto distance_of = [&](const Plan& exported) {
        return check_export(graph, plan, decode_onnx(encode_onnx(graph, exported)),
                            analysis.search_samples(), {})
            .difference;
      };
      QVERIFY(distance_of(plan) < 0.1 * distance_of(plain));
    }
  }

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
          Exported(model, uneven({48, 8, 6, 6}, 4, 1)).verify();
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

  void one_constant_sample_has_a_range_unless_it_is_all_zero() {
    const auto exported = [](float value) {
      return Exported(product_with(random_tensor({16, 8}, 1), random_tensor({8}, 2)),
                      Tensor::from_scalar(value, {8, 4, 16}));
    };
    exported(3).verify(0.01);
    exported(-3).verify(0.01);
    QVERIFY(
        test::mentions(exported(0).analysis.evidence().nodes.at(0).obstacle, "the same in every"));
  }

  void a_shared_weight_may_take_another_scheme_in_each_node() {
    TestModel model;
    model.input("x", {4, 16}).weight("w", random_tensor({16, 16}, 1));
    model.node("MatMul", {"x", "w"}, "a")
        .node("MatMul", {"a", "w"}, "b")
        .node("MatMul", {"b", "w"}, "y");
    const Exported exported(model.output("y"), rows_);
    exported.verify();
    const std::vector mixed{Scheme::Int16, Scheme::Fp32, Scheme::Int8};
    const ExportCheck check = check_export(exported.graph, exported.plan(mixed),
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
    QVERIFY(test::mentions(exported.analysis.evidence().nodes.at(2).obstacle, "as a mask would"));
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
    MeasuredModel analysis(graph, samples, test::by_bitops());
    const PrecisionReport report = AutomaticPrecisionSelector().select(analysis);
    QCOMPARE(report.verdict.int8_mac_share, 1.0);
    QVERIFY(check_export(graph, report.plan, decode_onnx(encode_onnx(graph, report.plan)),
                         samples.items, {})
                .file_loss < 0.02);

    MeasuredModel nothing(graph, {{samples.items[0], samples.items[5]}}, test::by_bitops());
    QVERIFY(AutomaticPrecisionSelector().select(nothing).verdict.meets_criteria);
  }

  void a_model_that_is_quantised_already_stays_as_it_is() {
    const Exported first(conv_chain(2), images_);
    const Graph quantized = first.file({Scheme::Int8, Scheme::Dynamic});
    MeasuredModel again(quantized, first.samples, test::by_bitops());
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

  void quantised_values_reach_only_operators_that_a_runtime_fuses_safely() {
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
      const Tensor& integers = *file.constant(file.value_named("conv0/weights"));
      QCOMPARE(integers.dtype(), bits == 7 ? DType::Int8 : DType::UInt8);
      QCOMPARE(std::ranges::max(integers.to_vector<int32_t>()), bits == 7 ? 63 : 255);
    }
  }

  void with_nothing_to_quantise_the_export_is_the_very_file() {
    const Exported exported(conv_chain(2), images_);
    QCOMPARE(encode_onnx(exported.graph, exported.plan({})), conv_chain(2).bytes());
  }

  void the_opset_is_raised_only_as_far_as_a_scheme_needs() {
    for (const auto& [opset, scheme, wanted] : {std::tuple(11, Scheme::Int8, 11),
                                                {11, Scheme::Dynamic, 11},
                                                {10, Scheme::Dynamic, 13},
                                                {9, Scheme::Int8, 13},
                                                {17, Scheme::Int16, 21},
                                                {22, Scheme::Int16, 22}}) {
      TestModel model = product_with(random_tensor({16, 8}, 1), random_tensor({8}, 2));
      model.proto().mutable_opset_import(0)->set_version(opset);
      const Exported exported(model, rows_);
      onnx::ModelProto file;
      QVERIFY(file.ParseFromString(encode_onnx(exported.graph, exported.plan({scheme}))));
      QCOMPARE(file.opset_import(0).version(), wanted);
    }
  }

  void what_the_plan_leaves_alone_survives() {
    TestModel model = conv_chain(1);
    model.weight("gain", Tensor::from_scalar(2.0F, {1})).input("gain", {1});
    model.node("Conv", {"conv0out", "conv0w"}, "c").node("Mul", {"c", "gain"}, "y").output("y");
    model.node("Abs", {"x"}, "unread");
    model.proto().add_metadata_props()->set_key("classes");
    model.proto().set_producer_name("someone");
    onnx::GraphProto& original = *model.proto().mutable_graph();
    original.mutable_node(3)->set_doc_string("the volume");
    const Exported exported(model, images_);
    onnx::ModelProto file;
    QVERIFY(file.ParseFromString(
        encode_onnx(exported.graph, exported.plan({Scheme::Int8, Scheme::Int8}))));
    QVERIFY(file.metadata_props(0).key() == "classes" && file.producer_name() == "someone");
    QCOMPARE(file.graph().input_size(), 2);
    QCOMPARE(file.graph().input(1).SerializeAsString(), original.input(1).SerializeAsString());
    for (const int kept : {3, 4}) {
      QVERIFY(std::ranges::count(file.graph().node(), original.node(kept).SerializeAsString(),
                                 &onnx::NodeProto::SerializeAsString) == 1);
    }
  }

  void weights_that_a_caller_may_replace_are_not_quantised() {
    TestModel model = product_with(random_tensor({16, 8}, 1), random_tensor({8}, 2));
    const Exported exported(model.input("w", {16, 8}), rows_);
    QVERIFY(test::mentions(exported.analysis.evidence().nodes.at(0).obstacle, "\"w\" is an input"));
  }

  void layers_that_share_weights_store_them_once() {
    TestModel model;
    model.input("x", {4, 64}).weight("w", uneven({64, 64}, 1, 1)).node("Identity", {"w"}, "same");
    model.node("MatMul", {"x", "w"}, "a")
        .node("MatMul", {"a", "same"}, "b")
        .node("MatMul", {"b", "w"}, "y");
    const Exported exported(model.output("y"), uneven({64, 4, 64}, 2, 2));
    for (const Scheme scheme : {Scheme::Int8, Scheme::Dynamic}) {
      const std::vector<Value> values = exported.file({scheme, scheme, scheme}).values;
      QCOMPARE(std::ranges::count_if(values,
                                     [](const Value& value) {
                                       return value.constant && value.constant->rank() == 2;
                                     }),
               1);
    }
  }

  // With every node that can join a region in it, and then with every other node out of it.
  void each_dialect_s_regions_do_what_the_plan_does() {
    TestModel model = conv_chain(2);
    model.proto().mutable_graph()->clear_output();
    model.weight("w", random_tensor({8, 8, 1, 1}, 5)).weight("v", random_tensor({16, 16}, 6));
    model.node("Conv", {"conv1out", "w"}, "sums").node("Add", {"sums", "conv0out"}, "added");
    model.node("Relu", {"added"}, "block")
        .node("Sigmoid", {"conv0out"}, "gate")
        .node("Mul", {"block", "gate"}, "gated");
    model.node("Conv", {"block", "w"}, "side")
        .node("Concat", {"gated", "side"}, "both", {{"axis", int64_t{1}}});
    model.node("MaxPool", {"both"}, "pooled", {{"kernel_shape", Ints{2, 2}}});
    model.node("GlobalAveragePool", {"pooled"}, "mean").node("Flatten", {"mean"}, "flat");
    model.weight("u", random_tensor({16, 4}, 7))
        .node("Gemm", {"flat", "v"}, "hidden")
        .node("Relu", {"hidden"}, "active");
    const Graph graph = model.node("Gemm", {"active", "u"}, "y").output("y").graph();
    const Samples samples = test::samples_of(graph, images_);
    for (const auto& [runtime, joined] :
         {std::pair("onnxruntime", 8), {"openvino", 6}, {"tensorrt", 2}}) {
      const MeasuredModel analysis(graph, samples, test::timed_by_script(runtime));
      const Evidence& evidence = analysis.evidence();
      QCOMPARE(std::ranges::count(evidence.nodes, false, &NodeEvidence::is_layer), joined);
      for (const size_t left_out : {2, 0, 1}) {
        Selection selection = evidence.all_in(Scheme::Int8);
        for (size_t node = 0; node < selection.size(); ++node)
          selection[node] *= node % 2 == left_out ? 0 : 1;
        const Plan plan = analysis.plan_for(selection);
        const ExportCheck check = check_export(graph, plan, decode_onnx(encode_onnx(graph, plan)),
                                               analysis.search_samples(), {});
        QVERIFY2(check.plan_loss < 0.05 && check.difference < 0.25 * check.plan_loss,
                 fmt::format("{}, {}: {} from fp32, and {} from the file", runtime, left_out,
                             check.plan_loss, check.difference)
                     .c_str());
      }
    }
  }

  void a_product_may_have_one_scale_for_all_its_weights() {
    for (const int64_t rows : {1, 64}) {
      TestModel model;
      model.input("x", {rows, 16})
          .weight("w", uneven({16, 8}, 1, 1))
          .node("MatMul", {"x", "w"}, "y");
      const Graph graph = model.output("y").graph();
      const MeasuredModel analysis(graph, test::samples_of(graph, random_tensor({16, rows, 16}, 2)),
                                   test::timed_by_script("onnxruntime"));
      const std::vector<Option>& options = analysis.evidence().nodes.at(0).options;
      const auto one = std::ranges::find_if(
          options, [](const Option& option) { return option.form.has_one_scale; });
      QVERIFY(one != options.end());
      const Plan plan = analysis.plan_for({static_cast<size_t>(one - options.begin())});
      const Graph file = decode_onnx(encode_onnx(graph, plan));
      QCOMPARE(std::ranges::count(file.values, "y/weight_scale", &Value::name), 1);
      const ExportCheck check = check_export(graph, plan, file, analysis.search_samples(), {});
      QVERIFY(check.plan_loss < 0.05 && check.difference < 0.25 * check.plan_loss);
    }
  }

  void rows_get_scales_of_their_own_only_where_some_are_loud() {
    for (const float loudness : {1.0F, 100.0F}) {
      Tensor inputs = random_tensor({16, 64, 16}, 1);
      inputs.slice(1, 0, 1).assign(random_tensor({16, 1, 16}, 2, -loudness, loudness));
      inputs.slice(1, 1, 1).assign(Tensor::from_scalar(0.0F));
      TestModel model;
      model.input("x", {64, 16}).weight("w", random_tensor({16, 8}, 3));
      const Exported exported(model.node("MatMul", {"x", "w"}, "y").output("y"), inputs);
      Plan plan = exported.plan({Scheme::Dynamic});
      QCOMPARE(plan.nodes.at(0).has_row_scales, loudness > 1);
      const auto loss = [&] {
        const Graph file = decode_onnx(encode_onnx(exported.graph, plan));
        return check_export(exported.graph, plan, file, exported.samples.items, {}).file_loss;
      };
      // Uniform values in 255 steps lose 1/255, and so do the weights. With one scale for all, the
      // 62 quiet rows each add as much noise as the loud one.
      QVERIFY(loss() < 2.0 / 255);
      plan.nodes.at(0).has_row_scales = false;
      QCOMPARE(loss() > 5.0 / 255, loudness > 1);
    }
  }

  void row_scales_follow_any_window_and_keep_what_was_fused() {
    using Window = std::map<std::string, Attribute>;
    const std::vector<std::pair<Shape, Window>> cases{
        {{1, 1}, {}},
        {{1, 1}, {{"strides", Ints{2, 3}}}},
        {{3, 3}, {{"pads", Ints{1, 1, 1, 1}}}},
        {{3, 2}, {{"pads", Ints{0, 2, 1, 0}}, {"strides", Ints{2, 1}}, {"dilations", Ints{1, 3}}}},
        {{5}, {{"auto_pad", std::string("VALID")}}},
        {{2, 1, 2}, {{"pads", Ints{1, 0, 0, 0, 0, 1}}}}};
    for (const auto& [kernel, window] : cases) {
      Shape image{2, 8};
      Shape weights{8, 8};
      image.resize(2 + kernel.size(), 12);
      weights.insert(weights.end(), kernel.begin(), kernel.end());
      TestModel model(kernel.size() == 2 ? 17 : 21);
      model.input("x", image).weight("w", random_tensor(weights, 1));
      model.weight("b", random_tensor({8}, 2)).node("Conv", {"x", "w", "b"}, "c", window);
      const bool has_residual = kernel == Shape{3, 3};
      if (has_residual) model.node("Add", {"c", "x"}, "sum");
      model.node("Relu", {has_residual ? "sum" : "c"}, "y").output("y");
      image.insert(image.begin(), 8);
      const Exported exported(model, uneven(image, 3, 2));
      Plan plan = exported.plan({Scheme::Dynamic});
      plan.nodes.at(0).has_row_scales = true;
      const ExportCheck check =
          check_export(exported.graph, plan, decode_onnx(encode_onnx(exported.graph, plan)),
                       exported.samples.items, {});
      QVERIFY2(check.plan_loss < 0.02 && check.difference < 0.25 * check.plan_loss,
               format_shape(kernel).c_str());
    }
  }

  void a_file_may_differ_from_its_plan_by_twice_the_plans_loss() {
    TestModel model;
    model.input("x", {4, 16}).weight("w", random_tensor({16, 8}, 1, -0.3F, 0.3F));
    model.weight("gain", Tensor::from_scalar(0.5F)).node("MatMul", {"x", "w"}, "logits");
    model.node("Softmax", {"logits"}, "p").node("Mul", {"p", "gain"}, "y").output("y");
    const Exported exported(model, random_tensor({64, 4, 16}, 2));
    const auto check_off_by = [&](double share) {
      Graph file = exported.file({Scheme::Int8});
      file.values[file.value_named("gain")].constant->values<float>()[0] *= 1 + share;
      return check_export(exported.graph, exported.plan({Scheme::Int8}), file,
                          exported.samples.items, {});
    };
    const double loss = check_off_by(0).plan_loss;
    QCOMPARE(check_off_by(1.9 * loss + 1e-3).samples, 8);
    QVERIFY(test::message_of<Error>([&] {
              check_off_by(2.6 * loss + 1e-3);
            }).contains("differs from the plan"));
  }

  void a_file_that_is_not_the_plan_fails_the_check() {
    const Exported exported(conv_chain(2), images_);
    const std::vector selection(2, Scheme::Int8);
    Graph file = exported.file(selection);
    file.values[file.value_named("conv1/weight_scales")].constant->values<float>()[0] *= 2;
    const Plan plan = exported.plan(selection);
    const auto check = [&graph = exported.graph, &samples = exported.samples, &plan, &file] {
      check_export(graph, plan, file, samples.items, {});
    };
    QVERIFY(test::message_of<Error>(check).contains("differs from the plan"));
  }
};

ASSAY_SUITE(ExportTest)
#include "export_test.moc"
