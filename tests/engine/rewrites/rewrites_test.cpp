#include "assay/rewrites/rewrites.h"

#include <cmath>
#include <random>

#include "engine/rewrites/program_rewrites.h"
#include "tests/support/lower_graph.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;
using test::TestModel;

namespace {

// Runs the graph with every value as an output, which leaves nothing that could be fused.
Tensor run_unfused(Graph graph, const Tensor& input) {
  for (const Node& node : graph.nodes) graph.outputs.push_back(node.outputs[0]);
  return test::run_once(graph, {input});
}

TestModel conv_model() {
  TestModel model;
  return model.input("x", {1, 3, 5, 4})
      .weight("w", test::random_tensor({4, 3, 1, 1}, 1))
      .weight("b", test::random_tensor({4}, 2))
      .node("Conv", {"x", "w", "b"}, "conv");
}

// Checks that simplifying leaves `nodes` nodes, and changes no result.
void verify_simplifies_to(const TestModel& model, size_t nodes, const Shape& shape) {
  const Tensor input = test::random_tensor(shape, 9, -3, 3);
  QCOMPARE(simplified(model.graph()).nodes.size(), nodes);
  QVERIFY(test::relative_error(test::run_once(model.graph(), {input}),
                               run_unfused(model.graph(), input)) < 1e-6);
}

// With scalar constants named after their values.
TestModel with_numbers(TestModel model, const TestModel::Names& numbers) {
  for (const std::string& number : numbers)
    model.weight(number, Tensor::from_scalar(std::stof(number)));
  return model;
}

TestModel erf_gelu_model(const std::string& divisor) {
  return with_numbers(TestModel().input("x", {7, 9}), {"0.5", "1", divisor})
      .node("Div", {"x", divisor}, "scaled")
      .node("Erf", {"scaled"}, "erf")
      .node("Add", {"erf", "1"}, "gate")
      .node("Mul", {"x", "gate"}, "twice")
      .node("Mul", {"twice", "0.5"}, "y")
      .output("y");
}

TestModel layer_norm_model(int64_t axis) {
  return with_numbers(TestModel().input("x", {9, 9}), {"2", "0.01"})
      .weight("scale", test::random_tensor({9}, 1))
      .weight("bias", test::random_tensor({9}, 2))
      .node("ReduceMean", {"x"}, "mean", {{"axes", Ints{axis}}})
      .node("Sub", {"x", "mean"}, "centered")
      .node("Pow", {"centered", "2"}, "squares")
      .node("ReduceMean", {"squares"}, "variance", {{"axes", Ints{axis}}})
      .node("Add", {"variance", "0.01"}, "sum")
      .node("Sqrt", {"sum"}, "deviation")
      .node("Div", {"centered", "deviation"}, "standard")
      .node("Mul", {"standard", "scale"}, "scaled")
      .node("Add", {"bias", "scaled"}, "y")
      .output("y");
}

}  // namespace

class RewritesTest : public QObject {
  Q_OBJECT

 private slots:
  void batch_norm_scale_bias_and_activation_join_the_convolution() {
    TestModel model = conv_model();
    model.weight("p", test::random_tensor({4}, 3, 0.5, 2))
        .weight("c", test::random_tensor({4, 1, 1}, 4))
        .weight("top", Tensor::from_scalar(0.5F))
        .node("BatchNormalization", {"conv", "p", "b", "b", "p"}, "norm")
        .node("Mul", {"c", "norm"}, "scaled")
        .node("Add", {"scaled", "c"}, "shifted")
        .node("Clip", {"shifted", "", "top"}, "y")
        .output("y");
    verify_simplifies_to(model, 1, {1, 3, 5, 4});
    QCOMPARE(simplified(model.graph()).nodes[0].fused, (std::vector{1, 2, 3, 4}));
  }

  void a_residual_and_its_activation_join_the_convolution() {
    // The residual is made after the convolution, in its layout, in another, or to be broadcast.
    for (const std::string source : {"Conv", "Transpose", "GlobalAveragePool"}) {
      TestModel model = conv_model();
      model.node("Conv", {"x", "w"}, "side").node("Tanh", {"side"}, "bent");
      if (source == "Conv") model.node("Neg", {"bent"}, "residual");
      if (source == "Transpose")
        model.node(source, {"bent"}, "residual", {{"perm", Ints{0, 3, 2, 1}}});
      if (source == "GlobalAveragePool") model.node(source, {"bent"}, "residual");
      model.node("Add", {"residual", "conv"}, "sum");
      verify_simplifies_to(model.node("Relu", {"sum"}, "y").output("y"), 4, {1, 3, 5, 4});
    }
  }

  void a_product_takes_in_the_residual_that_lies_as_its_results_do() {
    for (const std::string residual : {"Softmax", "Transpose", "ReduceMean"}) {
      TestModel model;
      model.input("x", {9, 9}).weight("w", test::random_tensor({9, 9}, 1));
      model.node("MatMul", {"x", "w"}, "product").node("Softmax", {"x"}, "later");
      model.node(residual, {"later"}, "residual");
      const Graph graph = model.node("Add", {"residual", "product"}, "y").output("y").graph();
      const Tensor input = test::random_tensor({9, 9}, 2);
      Program program = lower_graph(graph, {{input.layout()}}, nullptr);
      std::map<NodeId, NodeId> fused_into;
      fuse_added_residuals(program, fused_into);
      QCOMPARE(fused_into.contains(3), residual == "Softmax");
      QCOMPARE(test::run_once(graph, {input}).to_vector<float>(),
               run_unfused(graph, input).to_vector<float>());
    }
  }

  void quantised_weights_take_in_a_factor_for_each_column() {
    const Tensor input = test::random_tensor({13, 24}, 1, -3, 3);
    const Tensor integers = test::random_tensor({70, 24}, 2, -127, 127).cast(DType::Int8);
    const QuantizedWeights quantized{integers, std::vector(70, 0.004F), std::vector(70, 0.25F)};
    const Plan plan{"",
                    {{0, {.scheme = Scheme::Int8, .input = {0.025F, 128}, .weights = quantized}}}};
    for (const Shape& gains : {Shape{70}, Shape{13, 1}, Shape{13, 70}}) {
      TestModel model;
      model.input("x", {13, 24}).weight("w", test::random_tensor({24, 70}, 3));
      model.weight("gains", test::random_tensor(gains, 4, -2, 2))
          .node("MatMul", {"x", "w"}, "product");
      model.node("Mul", {"gains", "product"}, "y").output("y");
      const Skeleton fused(model.graph(), {{input.layout()}}, {.plan = plan});
      const Skeleton apart(model.output("product").graph(), {{input.layout()}}, {.plan = plan});
      QCOMPARE(fused.work({{input}}).fused_into.contains(1), gains.size() == 1);
      QVERIFY(apart.work({{input}}).fused_into.empty());
      QVERIFY(test::relative_error(fused.run({input})[0], apart.run({input})[0]) < 1e-6);
    }
  }

  void a_factor_that_a_plan_took_in_is_kept_by_a_consumed_graph_with_stages() {
    TestModel model;
    model.input("x", {1, 1}).weight("w", Tensor::from_scalar(2.0F, {1, 1}));
    model.weight("gains", Tensor::from_values<float>({5})).node("MatMul", {"x", "w"}, "product");
    model.node("Mul", {"product", "gains"}, "y")
        .node("NonZero", {"y"}, "places")
        .output("y")
        .output("places");
    const QuantizedWeights two{Tensor::from_scalar(int8_t{2}, {1, 1}), {1}, {0}};
    const Plan plan{"", {{0, {.scheme = Scheme::Int8, .input = {1, 0}, .weights = two}}}};
    const Tensor three = Tensor::from_scalar(3.0F, {1, 1});
    const Skeleton skeleton =
        Skeleton::consuming(model.graph(), {{three.layout()}}, {.plan = plan});
    QCOMPARE(skeleton.run({three})[0].to_vector<float>(), std::vector{30.0F});
  }

  void a_bfloat16_product_rounds_its_sums_before_the_residual_that_it_takes_in() {
    TestModel model;
    model.input("x", {9, 9}).weight("w", test::random_tensor({9, 9}, 1));
    Graph graph = model.node("MatMul", {"x", "w"}, "product")
                      .node("Add", {"x", "product"}, "y")
                      .output("y")
                      .graph();
    graph.nodes[0].plan.scheme = Scheme::Bf16;
    graph.nodes[0].plan.narrows_activations = true;
    const Tensor input = test::random_tensor({9, 9}, 2);
    Program program = lower_graph(graph, {{input.layout()}}, nullptr);
    std::map<NodeId, NodeId> fused_into;
    fuse_added_residuals(program, fused_into);
    QVERIFY(fused_into.contains(1));
    QCOMPARE(test::run_once(graph, {input}).to_vector<float>(),
             run_unfused(graph, input).to_vector<float>());
  }

  void no_scale_is_folded_past_a_residual() {
    TestModel model = conv_model();
    model.weight("c", test::random_tensor({4, 1, 1}, 4))
        .node("Conv", {"x", "w"}, "side")
        .node("Add", {"conv", "side"}, "sum");
    verify_simplifies_to(model.node("Mul", {"sum", "c"}, "y").output("y"), 3, {1, 3, 5, 4});
  }

  void spelled_out_gelu_becomes_one_node() {
    verify_simplifies_to(erf_gelu_model("1.4142135"), 1, {7, 9});
    verify_simplifies_to(
        with_numbers(TestModel().input("x", {7, 9}), {"0.5", "1", "3", "0.044715", "0.7978846"})
            .node("Pow", {"x", "3"}, "cube")
            .node("Mul", {"0.044715", "cube"}, "small")
            .node("Add", {"x", "small"}, "cubic")
            .node("Mul", {"cubic", "0.7978846"}, "scaled")
            .node("Tanh", {"scaled"}, "tanh")
            .node("Add", {"1", "tanh"}, "gate")
            .node("Mul", {"x", "0.5"}, "half")
            .node("Mul", {"half", "gate"}, "y")
            .output("y"),
        1, {7, 9});
  }

  void spelled_out_swishes_become_one_node_and_the_hard_one_joins_its_layer() {
    verify_simplifies_to(conv_model()
                             .node("Sigmoid", {"conv"}, "gate")
                             .node("Mul", {"gate", "conv"}, "y")
                             .output("y"),
                         2, {1, 3, 5, 4});
    TestModel model = with_numbers(conv_model(), {"0", "3", "6"});
    model.node("Add", {"conv", "3"}, "shifted")
        .node("Clip", {"shifted", "0", "6"}, "gate")
        .node("Mul", {"conv", "gate"}, "sixfold")
        .node("Div", {"sixfold", "6"}, "y")
        .output("y");
    verify_simplifies_to(model, 1, {1, 3, 5, 4});
    QCOMPARE(simplified(model.graph()).nodes[0].fused, (std::vector{1, 2, 3, 4}));
  }

  void spelled_out_layer_norm_becomes_one_node() {
    verify_simplifies_to(layer_norm_model(-1), 1, {9, 9});
  }

  void spelled_out_rms_norm_becomes_one_node_unless_it_divides_something_else() {
    for (const std::string spelling : {"Reciprocal", "Div", "one over", "another"}) {
      TestModel model = with_numbers(TestModel().input("x", {5, 9}), {"2", "1", "0.01"});
      model.weight("gain", test::random_tensor({9}, 1))
          .node("Pow", {"x", "2"}, "squares")
          .node("ReduceMean", {"squares"}, "mean", {{"axes", Ints{-1}}})
          .node("Add", {"mean", "0.01"}, "sum")
          .node("Sqrt", {"sum"}, "root");
      if (spelling == "Reciprocal") model.node(spelling, {"root"}, "inverse");
      if (spelling == "one over") model.node("Div", {"1", "root"}, "inverse");
      if (spelling == "Div" || spelling == "another") {
        model.node("Div", {spelling == "Div" ? "x" : "gain", "root"}, "unit");
      } else {
        model.node("Mul", {"x", "inverse"}, "unit");
      }
      verify_simplifies_to(model.node("Mul", {"gain", "unit"}, "y").output("y"),
                           spelling == "another" ? 6 : 1, {5, 9});
    }
  }

  void formulas_that_differ_or_are_read_halfway_stay() {
    verify_simplifies_to(erf_gelu_model("1.42"), 5, {7, 9});
    verify_simplifies_to(erf_gelu_model("1.4142135").output("erf"), 5, {7, 9});
    verify_simplifies_to(layer_norm_model(0), 9, {9, 9});
    verify_simplifies_to(layer_norm_model(-1).output("deviation"), 9, {9, 9});
    // What follows the centring is still an RMS normalisation.
    verify_simplifies_to(layer_norm_model(-1).output("centered"), 4, {9, 9});
  }

  void nothing_is_folded_past_an_activation() {
    TestModel model = conv_model();
    model.weight("c", test::random_tensor({4, 1, 1}, 4)).node("Relu", {"conv"}, "relu");
    verify_simplifies_to(model.node("Mul", {"relu", "c"}, "y").output("y"), 2, {1, 3, 5, 4});
  }

  void a_vector_along_the_width_is_not_a_bias() {
    verify_simplifies_to(conv_model().node("Add", {"conv", "b"}, "y").output("y"), 2, {1, 3, 5, 4});
  }

  void a_value_with_two_readers_is_kept() {
    TestModel model = conv_model();
    model.node("Relu", {"conv"}, "relu").node("Sub", {"relu", "conv"}, "y").output("y");
    verify_simplifies_to(model, 3, {1, 3, 5, 4});
  }

  void folding_does_not_change_weights_that_are_shared() {
    TestModel model = conv_model();
    model.weight("two", Tensor::from_scalar(2.0F)).node("Mul", {"conv", "two"}, "doubled");
    model.node("Conv", {"x", "w", "b"}, "twin").node("Sub", {"doubled", "twin"}, "y").output("y");
    verify_simplifies_to(model, 3, {1, 3, 5, 4});
  }

  void a_row_bias_joins_a_product_and_still_adds_its_axis() {
    TestModel model;
    model.input("x", {3}).weight("w", test::random_tensor({4, 3}, 1));
    model.weight("b", test::random_tensor({1, 4}, 2)).node("Transpose", {"w"}, "turned");
    model.node("MatMul", {"x", "turned"}, "product").node("Add", {"b", "product"}, "biased");
    verify_simplifies_to(model.node("Relu", {"biased"}, "y").output("y"), 1, {3});
  }

  void a_run_can_start_from_a_kept_intermediate() {
    const Graph graph =
        conv_model().node("Relu", {"conv"}, "relu").node("Exp", {"relu"}, "y").output("y").graph();
    const ValueId middle = graph.value_named("conv");
    const Tensor input = test::random_tensor({1, 3, 5, 4}, 5);
    const Tensor kept = test::run_once(cut(graph, {middle}), {input});
    QVERIFY(test::relative_error(test::run_once(cut(graph, graph.outputs, {{middle}}), {kept}),
                                 test::run_once(graph, {input})) < 1e-6);
    ASSAY_VERIFY_REFUSED(cut(simplified(graph), {middle}), "fused away");
  }

  void a_pointwise_chain_is_one_step() {
    TestModel model;
    model.input("x", {8}).node("Neg", {"x"}, "a").node("Sigmoid", {"a"}, "s");
    model.node("Mul", {"a", "s"}, "m").node("Add", {"m", "x"}, "y").output("y");
    Program program = lower_graph(model.graph(), std::array{Layout(DType::Float32, {8})}, nullptr);
    QCOMPARE(fuse_pointwise_steps(program), (std::map<NodeId, NodeId>{{1, 0}, {2, 0}, {3, 0}}));
    QCOMPARE(program.steps.size(), 1U);
    QCOMPARE(program.steps[0].reads.size(), 1U);
  }

  void random_pointwise_graphs_match_scalar_arithmetic() {
    std::mt19937 random(1);
    const Tensor input = test::random_tensor({3, 3}, 1);
    for (int trial = 0; trial < 200; ++trial) {
      TestModel model;
      model.input("0", {3, 3});
      std::vector<std::vector<double>> values{input.to_vector<double>()};
      for (size_t count = 1 + random() % 40; values.size() <= count;) {
        const size_t a = values.size() - 1;
        const size_t b = random() % 3 == 0 ? random() % values.size() : 0;
        const size_t kind = random() % 4;
        std::vector<double> result(9);
        for (size_t i = 0; i < 9; ++i) {
          result[i] = std::array{values[b][i] - values[a][i], std::max(values[a][i], values[b][i]),
                                 std::tanh(values[a][i]), values[a][i % 3 * 3 + i / 3]}[kind];
        }
        TestModel::Names inputs{std::to_string(a)};
        if (kind < 2) inputs.insert(inputs.begin(), std::to_string(b));
        model.node(std::array{"Sub", "Max", "Tanh", "Transpose"}[kind], inputs,
                   std::to_string(a + 1));
        values.push_back(result);
      }
      model.output(std::to_string(values.size() - 1));
      const auto actual = test::run_once(model.graph(), {input}).to_vector<double>();
      for (size_t i = 0; i < 9; ++i) QVERIFY(std::abs(actual[i] - values.back()[i]) < 1e-5);
    }
  }
};

ASSAY_SUITE(RewritesTest)
#include "rewrites_test.moc"
