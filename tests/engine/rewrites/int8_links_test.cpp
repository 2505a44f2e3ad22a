#include <cmath>

#include "assay/rewrites/rewrites.h"
#include "assay/skeleton/skeleton.h"
#include "engine/rewrites/program_rewrites.h"
#include "tests/support/lower_graph.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;
using test::TestModel;

namespace {

// The nodes that write quantised values.
QString quantized_writers(const Graph& graph, const Plan& plan, const Tensor& input) {
  const Graph planned = SkeletonCompiler(graph).planned_graph(plan);
  Program program =
      lower_graph(planned, std::vector{input.layout()}, std::make_shared<WeightStore>());
  link_int8_layers(program);
  QStringList names;
  for (const Step& step : program.steps) {
    if (step.int8 && step.int8->links.output)
      names += QString::fromStdString(graph.nodes[step.node].name);
  }
  return names.join(' ');
}

Tensor run_with(const SkeletonCompiler& model, const Plan& plan, const Tensor& input,
                bool links = true) {
  return model.compile(std::vector{input.layout()}, {.plan = plan, .links_layers = links})
      .run(std::vector{input})[0];
}

NodePlan& plan_of(Plan& plan, const Graph& graph, const std::string& name) {
  return plan.nodes[std::ranges::find(graph.nodes, name, &Node::name)->id];
}

// A stem, a pooling, and two residual blocks.
struct Blocks {
  explicit Blocks(const char* pooling = "MaxPool") {
    const Ints same{1, 1, 1, 1};
    TestModel model;
    model.input("x", {1, 9, 12, 10})
        .weight("wide", test::random_tensor({9, 9, 3, 3}, 1, -0.2F, 0.2F))
        .weight("narrow", test::random_tensor({9, 9, 1, 1}, 2, -0.4F, 0.4F))
        .node("Conv", {"x", "narrow"}, "stem")
        .node(pooling, {"stem"}, "pool",
              {{"kernel_shape", Ints{3, 3}}, {"pads", same}, {"strides", Ints{2, 2}}})
        .node("Conv", {"pool", "narrow"}, "a")
        .node("Conv", {"a", "wide"}, "b", {{"pads", same}})
        .node("Add", {"pool", "b"}, "sum")
        .node("Relu", {"sum"}, "block")
        .node("Conv", {"block", "wide"}, "c", {{"pads", same}})
        .node("Add", {"c", "block"}, "y");
    graph = model.output("y").graph();
    const ChannelQuantization pooled{{0.02F, 90},
                                     test::random_tensor({9}, 3, 0.5F, 1).to_vector<float>()};
    const ChannelQuantization block{{0.03F, 0},
                                    test::random_tensor({9}, 4, 0.5F, 1).to_vector<float>()};
    at("stem") = {.scheme = Scheme::Int8,
                  .input = {0.01F, 120},
                  .output = pooled.quantization,
                  .output_factors = pooled.factors};
    at("a") = {Scheme::Int8, {}, pooled.quantization, pooled.factors};
    at("b") = {.scheme = Scheme::Int8, .input = {0.02F, 128}, .residual = pooled};
    at("c") = {.scheme = Scheme::Int8,
               .input = block.quantization,
               .input_factors = block.factors,
               .residual = block};
  }

  NodePlan& at(const std::string& name) { return plan_of(plan, graph, name); }

  void verify_links(const char* writers) const {
    QCOMPARE(quantized_writers(graph, plan, input), writers);
    const SkeletonCompiler model(graph);
    QCOMPARE(
        test::relative_error(run_with(model, plan, input), run_with(model, plan, input, false)),
        0.0);
  }

  Graph graph;
  Plan plan;
  Tensor input = test::random_tensor({1, 9, 12, 10}, 5);
};

}  // namespace

class Int8LinksTest : public QObject {
  Q_OBJECT

 private slots:
  void layers_hand_on_quantised_values_without_changing_a_result() {
    TestModel model;
    model.input("x", {1, 9, 6, 7})
        .weight("dense", test::random_tensor({9, 9, 3, 3}, 1, -0.2F, 0.2F))
        .weight("depthwise", test::random_tensor({9, 1, 3, 3}, 2))
        .node("Conv", {"x", "dense"}, "a", {{"pads", Ints{1, 1, 1, 1}}})
        .node("Conv", {"a", "depthwise"}, "b", {{"group", int64_t{9}}})
        .node("Conv", {"b", "dense"}, "c")
        .node("Conv", {"c", "depthwise"}, "d", {{"group", int64_t{9}}, {"pads", Ints{1, 1, 1, 1}}})
        .node("Mul", {"c", "d"}, "y");
    const Graph graph = model.output("y").graph();
    Plan plan;
    for (const Node& node : graph.nodes) {
      if (node.op == "Conv")
        plan.nodes[node.id] = {Scheme::Int8, {}, {0.01F * static_cast<float>(1 + node.id), 120}};
    }
    Tensor input = test::random_tensor({1, 9, 6, 7}, 3);
    QCOMPARE(quantized_writers(graph, plan, input), "a b");
    const SkeletonCompiler compiler(graph);
    QCOMPARE(test::relative_error(run_with(compiler, plan, input),
                                  run_with(compiler, plan, input, false)),
             0.0);
    input.values<float>()[100] = NAN;
    QVERIFY(std::isnan(run_with(compiler, plan, input).to_vector<float>()[0]));
  }

  void they_pass_through_max_pooling_and_rounded_residuals() {
    Blocks blocks;
    blocks.verify_links("stem pool a b");
    blocks.input.values<float>()[100] = NAN;
    QVERIFY(std::isnan(
        run_with(SkeletonCompiler(blocks.graph), blocks.plan, blocks.input).to_vector<float>()[0]));
  }

  void one_reader_that_would_round_otherwise_keeps_a_value_in_floats() {
    Blocks("AveragePool").verify_links("a b");
    Blocks unrounded;
    unrounded.at("b").residual.reset();
    unrounded.verify_links("a b");
    Blocks other_factors;
    other_factors.at("c").input_factors[4] *= 2;
    other_factors.verify_links("stem pool a");
    Blocks float_stem;
    float_stem.at("stem") = {};
    float_stem.verify_links("a b");
  }

  void factors_of_a_flattened_image_are_not_taken_for_its_channels() {
    TestModel model;
    model.input("x", {1, 4, 2, 3})
        .weight("w", test::random_tensor({4, 4, 1, 1}, 1))
        .weight("matrix", test::random_tensor({24, 5}, 2))
        .node("Conv", {"x", "w"}, "a")
        .node("Transpose", {"a"}, "pixels", {{"perm", Ints{0, 2, 3, 1}}})
        .node("Flatten", {"pixels"}, "row");
    const Graph graph = model.node("MatMul", {"row", "matrix"}, "y").output("y").graph();
    Plan plan;
    plan_of(plan, graph, "a") = plan_of(plan, graph, "y") = {Scheme::Int8, {}, {0.02F, 128}};
    const Tensor input = test::random_tensor({1, 4, 2, 3}, 3);
    QCOMPARE(quantized_writers(graph, plan, input), "a");
    plan_of(plan, graph, "y").input_factors =
        test::random_tensor({24}, 4, 0.5F, 1).to_vector<float>();
    QCOMPARE(quantized_writers(graph, plan, input), "");
  }

  void a_residual_is_rounded_wherever_it_is_added() {
    // A layer cannot take in one that is broadcast, or that lies otherwise in memory.
    for (const std::string source : {"Conv", "GlobalAveragePool", "Identity"}) {
      TestModel model;
      model.input("x", {1, 2, 3, 3}).weight("zeros", Tensor::zeros(DType::Float32, {2, 2, 1, 1}));
      model.weight("same", Tensor::from_values<float>({1, 0, 0, 1}).reshape({2, 2, 1, 1}));
      model.node(source, source == "Conv" ? TestModel::Names{"x", "same"} : TestModel::Names{"x"},
                 "r");
      model.node("Conv", {"x", "zeros"}, "sums").node("Add", {"sums", "r"}, "y");
      const Graph graph = model.output("y").graph();
      Plan plan;
      plan_of(plan, graph, "sums") = {.scheme = Scheme::Int8,
                                      .residual = ChannelQuantization{{0.5F, 2}, {1, 0.5F}}};
      const SkeletonCompiler compiler(graph);
      const auto image = [](float first, float second) {
        return Tensor::from_values<float>({first, second})
            .reshape({1, 2, 1, 1})
            .broadcast_to({1, 2, 3, 3})
            .contiguous();
      };
      for (const SkeletonCompiler& form : {compiler, compiler.with_residuals_apart()}) {
        QCOMPARE(test::relative_error(run_with(form, plan, image(0.7F, 0.7F)), image(0.5F, 0.75F)),
                 0.0);
        QCOMPARE(test::relative_error(run_with(form, plan, image(-9, 99)), image(-1, 63.25F)), 0.0);
      }
    }
  }

  void either_of_two_added_layers_may_round_the_other() {
    const auto sums_with = [](const std::string& rounder, const std::vector<float>& factors) {
      TestModel model;
      model.input("x", {1, 2, 1, 1}).weight("zeros", Tensor::zeros(DType::Float32, {2, 2, 1, 1}));
      model.weight("same", Tensor::from_values<float>({1, 0, 0, 1}).reshape({2, 2, 1, 1}));
      for (const std::string name : {"a", "b"})
        model.node("Conv", {"x", name == rounder ? "zeros" : "same"}, name);
      const Graph graph = model.node("Add", {"a", "b"}, "y").output("y").graph();
      Plan plan;
      plan_of(plan, graph, rounder) = {.scheme = Scheme::Int8,
                                       .residual = ChannelQuantization{{0.5F, 2}, factors}};
      const Tensor input = Tensor::from_scalar(0.7F, {1, 2, 1, 1});
      const Skeleton consumed =
          Skeleton::consuming(graph, std::vector{input.layout()}, {.plan = plan});
      return std::vector{run_with(SkeletonCompiler(graph), plan, input).to_vector<float>(),
                         consumed.run(std::vector{input})[0].to_vector<float>()};
    };
    for (const std::string rounder : {"a", "b"}) {
      for (const std::vector<float>& sum : sums_with(rounder, {1, 0.5F}))
        QCOMPARE(sum, (std::vector{0.5F, 0.75F}));
      ASSAY_VERIFY_REFUSED(sums_with(rounder, {1, 1, 1}), "a residual's factor for each channel");
    }
  }

  void a_nan_in_a_residual_between_int8_products_stays_in_its_row() {
    TestModel model;
    model.input("x", {7, 9}).input("r", {7, 9}).weight("w", test::random_tensor({9, 9}, 1));
    model.node("MatMul", {"x", "w"}, "a").node("Add", {"a", "r"}, "sum");
    Graph graph = model.node("MatMul", {"sum", "w"}, "y").output("y").graph();
    for (Node& node : graph.nodes) {
      if (node.op == "MatMul") node.plan = {Scheme::Int8, {}, {0.03F, 120}};
    }
    Tensor residual = test::random_tensor({7, 9}, 2);
    residual.values<float>()[0] = NAN;
    const std::vector<float> y =
        test::run_once(graph, {test::random_tensor({7, 9}, 3), residual}).to_vector<float>();
    QCOMPARE(std::ranges::count_if(y, [](float value) { return std::isnan(value); }), 9);
  }
};

ASSAY_SUITE(Int8LinksTest)
#include "int8_links_test.moc"
