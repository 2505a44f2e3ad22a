#include <onnx/onnx_pb.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "assay/rewrites/rewrites.h"
#include "assay/skeleton/skeleton_slot.h"
#include "engine/skeleton/input_layouts.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;
using test::TestModel;

namespace {

using Floats = std::vector<float>;

const Attribute kToBool = int64_t{onnx::TensorProto::BOOL};
const Attribute kToInt64 = int64_t{onnx::TensorProto::INT64};

Tensor floats(const Floats& values) { return Tensor::from_values(values); }

TestModel one_node(const std::string& op, const TestModel::Names& inputs, const std::string& name) {
  TestModel side;
  return side.node(op, inputs, name).output(name);
}

// y = (flag ? relu(x w) : -x) + x, with ids 0 Cast, 1 If, 2 MatMul, 3 Relu, 4 Neg and 5 Add.
TestModel gated_layer() {
  TestModel then_side;
  then_side.weight("w", test::random_tensor({4, 4}, 1)).node("MatMul", {"x", "w"}, "product");
  then_side.node("Relu", {"product"}, "active").output("active");
  TestModel model;
  model.input("x", {2, 4}).input("flag", {}).node("Cast", {"flag"}, "c", {{"to", kToBool}});
  model.branch("c", {"chosen"}, then_side, one_node("Neg", {"x"}, "negated"));
  return model.node("Add", {"chosen", "x"}, "y").output("y");
}

std::vector<Tensor> gated_inputs(bool flag) {
  return {test::random_tensor({2, 4}, 2), Tensor::from_scalar(flag ? 1.0F : 0.0F)};
}

Tensor gated_reference() {
  const Floats x = gated_inputs(true)[0].to_vector<float>();
  const Floats w = test::random_tensor({4, 4}, 1).to_vector<float>();
  Floats y = x;
  for (size_t i = 0; i < y.size(); ++i) {
    float sum = 0;
    for (size_t k = 0; k < 4; ++k) sum += x[i / 4 * 4 + k] * w[k * 4 + i % 4];
    y[i] += std::max(sum, 0.0F);
  }
  return floats(y).reshape({2, 4});
}

// The elements of x that are not zero, negated.
Graph non_zero_elements() {
  TestModel model;
  model.input("x", {-1}).node("Neg", {"x"}, "n").node("NonZero", {"x"}, "at");
  return model.node("Gather", {"n", "at"}, "y").output("y").graph();
}

}  // namespace

class StagesTest : public QObject {
  Q_OBJECT

 private slots:
  void each_branch_is_compiled_once_on_first_use() {
    const Skeleton skeleton(gated_layer().graph(), layouts_of(gated_inputs(true)));
    QVERIFY(skeleton.is_staged());
    QCOMPARE(skeleton.stage_statistics().misses, 0);
    for (int round = 0; round < 3; ++round) {
      QVERIFY(test::relative_error(skeleton.run(gated_inputs(true))[0], gated_reference()) < 1e-6);
      QCOMPARE(skeleton.run(gated_inputs(false))[0].to_vector<float>(), Floats(8, 0));
    }
    QCOMPARE(skeleton.stage_statistics().misses, 2);
    QCOMPARE(skeleton.stage_statistics().hits, 4);
    ASSAY_VERIFY_REFUSED(skeleton.output_layouts(), "depend on its inputs' values");
  }

  void a_condition_that_follows_from_shapes_leaves_one_stage() {
    TestModel model;
    model.input("x", {-1}).weight("two", Tensor::from_scalar(int64_t{2})).node("Size", {"x"}, "n");
    model.node("Equal", {"n", "two"}, "c");
    model.branch("c", {"y"}, one_node("Neg", {"x"}, "a"), one_node("Abs", {"x"}, "b")).output("y");
    const std::vector pair{floats({1, -2})};
    QVERIFY(!Skeleton(model.graph(), layouts_of(pair)).is_staged());
    QCOMPARE(test::run_once(model.graph(), pair).to_vector<float>(), (Floats{-1, 2}));
    QCOMPARE(test::run_once(model.graph(), {floats({1, -2, 3})}).to_vector<float>(),
             (Floats{1, 2, 3}));

    const GraphSummary summary = summarize(model.graph(), {{pair[0].layout()}, {}});
    QVERIFY(!summary.nodes[3].untaken && summary.nodes[4].untaken);
    QCOMPARE(summary.outputs[0].type, "float32 2");
  }

  void nested_branches_read_values_from_any_level() {
    TestModel passes_outer;
    passes_outer.output("outer");
    TestModel middle;
    middle.node("Add", {"outer", "x"}, "sum").node("Cast", {"b"}, "inner_c", {{"to", kToBool}});
    middle.branch("inner_c", {"inner"}, one_node("Mul", {"sum", "outer"}, "product"), passes_outer);
    TestModel model;
    model.input("x", {1}).input("a", {}).input("b", {}).node("Mul", {"x", "x"}, "outer");
    model.node("Cast", {"a"}, "c", {{"to", kToBool}});
    model.branch("c", {"y"}, middle.output("inner"), one_node("Neg", {"outer"}, "n")).output("y");
    const auto answer = [&](float a, float b) {
      const std::vector inputs{floats({3}), Tensor::from_scalar(a), Tensor::from_scalar(b)};
      return test::run_once(model.graph(), inputs).to_vector<float>()[0];
    };
    QCOMPARE((Floats{answer(1, 1), answer(1, 0), answer(0, 1)}), (Floats{108, 9, -9}));
  }

  void runs_that_took_different_branches_share_later_stages() {
    constexpr int kGates = 6;
    TestModel model;
    model.input("0", {1}).input("bits", {kGates}).weight("one", floats({1}));
    model.node("Cast", {"bits"}, "flags", {{"to", kToBool}});
    for (int64_t gate = 0; gate < kGates; ++gate) {
      const std::string in = std::to_string(gate);
      model.weight("i" + in, Tensor::from_scalar(gate));
      model.node("Gather", {"flags", "i" + in}, "c" + in).node("Add", {in, in}, "twice" + in);
      model.branch("c" + in, {std::to_string(gate + 1)},
                   one_node("Add", {"twice" + in, "one"}, "a"),
                   one_node("Abs", {"twice" + in}, "b"));
    }
    std::vector inputs{floats({0}), floats(Floats(kGates))};
    const Skeleton skeleton(model.output(std::to_string(kGates)).graph(), layouts_of(inputs));
    for (int number = 0; number < 1 << kGates; ++number) {
      for (int bit = 0; bit < kGates; ++bit) {
        inputs[1].values<float>()[kGates - 1 - bit] = static_cast<float>(number >> bit & 1);
      }
      QCOMPARE(skeleton.run(inputs)[0].to_vector<int64_t>(), Ints{number});
    }
    QCOMPARE(skeleton.stage_statistics().misses, 2 * kGates);
  }

  void constants_from_different_branches_do_not_share_a_stage() {
    TestModel five;
    TestModel seven;
    five.weight("k", floats({5})).output("k");
    seven.weight("k", floats({7})).output("k");
    TestModel model;
    model.input("a", {}).input("b", {}).node("Cast", {"a"}, "c", {{"to", kToBool}});
    model.branch("c", {"n"}, five, seven).node("Cast", {"b"}, "d", {{"to", kToBool}});
    model.branch("d", {"y"}, one_node("Neg", {"n"}, "m"), one_node("Abs", {"n"}, "m")).output("y");
    const Tensor yes = Tensor::from_scalar(1.0F);
    const Skeleton skeleton(model.graph(), std::vector(2, yes.layout()));
    QCOMPARE(skeleton.run({yes, yes})[0].to_vector<float>(), Floats{-5});
    QCOMPARE(skeleton.run({Tensor::from_scalar(0.0F), yes})[0].to_vector<float>(), Floats{-7});
  }

  void shapes_may_come_from_values_and_views_cross_stages() {
    TestModel model;
    model.input("x", {2, 3}).input("start", {1}).input("end", {1}).node("Neg", {"x"}, "n");
    model.node("Transpose", {"n"}, "t").node("Cast", {"start"}, "s", {{"to", kToInt64}});
    model.node("Cast", {"end"}, "e", {{"to", kToInt64}}).node("Slice", {"t", "s", "e"}, "y");
    const Tensor x = test::counting_tensor({2, 3}).slice(1, 2, 3, -1);  // 2 1 0, 5 4 3
    const Skeleton skeleton(model.output("y").output("x").graph(),
                            layouts_of(std::vector{x, floats({0}), floats({0})}));
    std::vector<Tensor> outputs = skeleton.make_outputs();
    skeleton.run_into(std::vector{x, floats({1}), floats({3})}, outputs);
    QCOMPARE(outputs[0].to_vector<float>(), (Floats{-1, -4, 0, -3}));
    QCOMPARE(outputs[1].to_vector<float>(), x.to_vector<float>());
    skeleton.run_into(std::vector{x, floats({0}), floats({1})}, outputs);
    QCOMPARE(outputs[0].to_vector<float>(), (Floats{-2, -5}));
  }

  void a_changed_input_does_not_change_a_cached_stage() {
    TestModel model;
    model.input("x", {1, 1, 2}).input("w", {100, 1, 1}).node("Conv", {"x", "w"}, "y").output("y");
    std::vector inputs{Tensor::from_scalar(1.0F, {1, 1, 2}),
                       Tensor::zeros(DType::Float32, {100, 1, 1})};
    const Skeleton skeleton(model.graph(), layouts_of(inputs));
    for (const float weight : {2.0F, 3.0F, 2.0F}) {
      inputs[1].values<float>().back() = weight;
      QCOMPARE(skeleton.run(inputs)[0].values<float>().back(), weight);
    }
  }

  void a_bad_value_is_refused_by_the_run_and_spoils_no_other() {
    TestModel model;
    model.input("x", {6}).input("shape", {2}).node("Cast", {"shape"}, "s", {{"to", kToInt64}});
    const std::vector good{test::counting_tensor({6}), floats({3, 2})};
    const Skeleton skeleton(model.node("Reshape", {"x", "s"}, "y").output("y").graph(),
                            layouts_of(good));
    ASSAY_VERIFY_REFUSED(skeleton.run({good[0], floats({4, 2})}), "node \"y\" (Reshape)");
    QCOMPARE(skeleton.run(good)[0].shape(), (Shape{3, 2}));
  }

  void many_threads_run_through_a_small_cache_of_stages() {
    constexpr int kSize = 12;
    const Skeleton skeleton(non_zero_elements(), std::array{Layout(DType::Float32, {kSize})},
                            {.stage_limit = {.entries = 3}});
    std::atomic<int> wrong = 0;
    const auto work = [&](int stride) {
      for (int run = 0; run < 100; ++run) {
        const int count = run * stride % (kSize + 1);
        Floats x(kSize);
        std::fill_n(x.rbegin(), count, 2.0F);
        wrong += skeleton.run({floats(x)})[0].to_vector<float>() == Floats(count, -2) ? 0 : 1;
      }
    };
    {
      const std::jthread first(work, 1);
      const std::jthread second(work, 5);
      work(1);
    }
    QCOMPARE(wrong.load(), 0);
    QVERIFY(skeleton.stage_statistics().evictions > 0);
  }

  void nodes_in_a_branch_are_fused_planned_and_profiled() {
    const SkeletonCompiler compiler(gated_layer().graph());
    QCOMPARE(compiler.graph().nodes[1].subgraphs[0].nodes[0].fused, std::vector{3});
    CompileOptions options;
    options.plan.nodes[2] = {.scheme = Scheme::Int8, .input = {2.0F / 255, 128}};
    const Skeleton skeleton = compiler.compile(layouts_of(gated_inputs(true)), options);
    std::vector<Tensor> outputs = skeleton.make_outputs();
    QVERIFY(skeleton.profile(gated_inputs(true), outputs).contains(2));
    const double error = test::relative_error(outputs[0], gated_reference());
    QVERIFY(error > 1e-5 && error < 0.02);
    QCOMPARE(skeleton.work(gated_inputs(true)).layers.at(2).macs, 32);
    QVERIFY(skeleton.work(gated_inputs(false)).layers.empty());
  }

  void a_kept_value_of_a_branch_not_taken_is_empty() {
    const Graph graph = gated_layer().graph();
    const Graph part = cut(graph, {graph.value_named("product")});
    QCOMPARE(test::run_once(part, gated_inputs(true)).shape(), (Shape{2, 4}));
    QCOMPARE(test::run_once(part, gated_inputs(false)).size(), 0);
  }

  void a_summary_goes_through_both_branches() {
    const Graph graph = gated_layer().graph();
    const GraphSummary summary = summarize(graph, assume_layouts(graph, {}));
    QCOMPARE(summary.nodes[2].macs, 32);
    QCOMPARE(summary.nodes[2].parent, 1);
    QCOMPARE(summary.nodes[3].fused_into, 2);
    QVERIFY(summary.nodes[4].output_shapes[0] == (Shape{2, 4}));
    QCOMPARE(summary.outputs[0].type, "float32 2x4");
  }

  void a_summary_says_where_shapes_depend_on_values() {
    const GraphSummary summary =
        summarize(non_zero_elements(), {{Layout(DType::Float32, {5})}, {}});
    QVERIFY(summary.nodes[1].problem.empty() && !summary.nodes[2].output_shapes[0]);
    QVERIFY(summary.notes.at(0).find("(NonZero) depend on") != std::string::npos);
  }

  void a_branch_that_does_not_fit_fails_only_the_runs_that_take_it() {
    TestModel model;
    model.input("x", {2, 4}).input("flag", {}).node("Cast", {"flag"}, "c", {{"to", kToBool}});
    model.branch("c", {"y"}, one_node("MatMul", {"x", "x"}, "bad"), one_node("Neg", {"x"}, "n"));
    const Graph graph = model.output("y").graph();
    QCOMPARE(test::run_once(graph, gated_inputs(false)).shape(), (Shape{2, 4}));
    ASSAY_VERIFY_REFUSED(test::run_once(graph, gated_inputs(true)), "node \"bad\" (MatMul)");
    const GraphSummary summary = summarize(graph, assume_layouts(graph, {}));
    QVERIFY(summary.nodes[2].problem.empty());
    QVERIFY(summary.notes.at(0).find("only the else_branch") != std::string::npos);
  }

  void a_malformed_if_is_refused() {
    const auto run = [](const std::string& condition, const TestModel& else_side) {
      TestModel model;
      model.input("x", {1}).node("Cast", {"x"}, "c", {{"to", kToBool}});
      model.branch(condition, {"y"}, one_node("Neg", {"x"}, "n"), else_side).output("y");
      return test::run_once(model.graph(), {floats({1})});
    };
    ASSAY_VERIFY_REFUSED(run("x", one_node("Abs", {"x"}, "a")), "must be one bool");
    ASSAY_VERIFY_REFUSED(run("", one_node("Abs", {"x"}, "a")), "input 0 is missing");
    ASSAY_VERIFY_REFUSED(run("c", TestModel()), "its else_branch has 0");
    ASSAY_VERIFY_REFUSED(run("c", TestModel().input("z", {1}).output("z")), "inputs of its own");
    ASSAY_VERIFY_REFUSED(run("c", one_node("Abs", {"x", "x"}, "a")), "node \"a\" (Abs)");
  }

  void an_expression_refuses_a_node_that_would_end_a_stage() {
    const SkeletonSlot x(Layout(DType::Float32, {3}));
    ASSAY_VERIFY_REFUSED(SkeletonSlot::apply("NonZero", {x}), "depends on values");
  }

  void non_zero_counts_nan_and_fractions_in_row_major_order() {
    TestModel model;
    model.input("x", {-1, -1}).node("NonZero", {"x"}, "y").output("y");
    const Tensor x = floats({0, 0.25F, NAN, -0.0F, 0, -3}).reshape({3, 2}).transpose({1, 0});
    QCOMPARE(test::run_once(model.graph(), {x}).to_vector<int64_t>(), (Ints{0, 1, 1, 1, 0, 2}));
    QCOMPARE(test::run_once(model.graph(), {Tensor(DType::Float32, {0, 3})}).shape(),
             (Shape{2, 0}));
  }

  void suppression_keeps_nothing_below_the_threshold_or_of_no_boxes() {
    TestModel model;
    model.input("boxes", {1, -1, 4}).input("scores", {1, 1, -1});
    model.weight("most", Tensor::from_scalar(INT64_MAX)).weight("overlap", floats({0.5F}));
    model.weight("least", floats({0.25F}));
    model.node("NonMaxSuppression", {"boxes", "scores", "most", "overlap", "least"}, "y")
        .output("y");
    const auto kept = [&](const Floats& scores) {
      const int64_t count = std::ssize(scores);
      const Tensor boxes = floats({0, 0, 1, 1, 0, 0, 1, 1.1F, 5, 5, 6, 6}).reshape({1, 3, 4});
      const std::vector inputs{boxes.slice(1, 0, count), floats(scores).reshape({1, 1, count})};
      return test::run_once(model.graph(), inputs).to_vector<int64_t>();
    };
    QCOMPARE(kept({0.5F, 0.75F, 1}), (Ints{0, 0, 2, 0, 0, 1}));
    QCOMPARE(kept({0.25F, NAN, 0}), Ints{});
    QCOMPARE(kept({}), Ints{});
  }
};

ASSAY_SUITE(StagesTest)
#include "stages_test.moc"
