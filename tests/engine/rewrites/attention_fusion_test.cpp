#include "engine/rewrites/attention_fusion.h"

#include <cmath>
#include <random>

#include "assay/rewrites/rewrites.h"
#include "assay/skeleton/skeleton.h"
#include "engine/rewrites/program_rewrites.h"
#include "tests/support/lower_graph.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

namespace {

// Inputs are batch × tokens × heads × width, as a product leaves them, and so is the output.
struct AttentionCase {
  int64_t batch, queries, keys, key_heads, repeats, width;
  bool is_pytorchs;  // Scales the query and the key, and hides NaN. Otherwise divides the scores.
  Shape mask;        // Empty for none.

  int64_t heads() const { return key_heads * repeats; }

  void add_heads(test::TestModel& model, const std::string& name) const {
    model.input(name, {batch, keys, key_heads, width})
        .node("Transpose", {name}, name + "0", {{"perm", Ints{0, 2, 1, 3}}})
        .node("Unsqueeze", {name + "0", "two"}, name + "1")
        .node("Expand", {name + "1", "repeated"}, name + "2")
        .node("Reshape", {name + "2", "merged"}, name + "3");
  }

  test::TestModel model() const {
    test::TestModel model;
    model.weight("two", Tensor::from_values<int64_t>({2}))
        .weight("repeated", Tensor::from_values<int64_t>({batch, key_heads, repeats, keys, width}))
        .weight("merged", Tensor::from_values<int64_t>({batch, heads(), keys, width}))
        .weight("flat", Tensor::from_values<int64_t>({batch, queries, -1}))
        .weight("half", Tensor::from_scalar(0.5F))
        .weight("four", Tensor::from_scalar(4.0F))
        .weight("zero", Tensor::from_scalar(0.0F))
        .input("q", {batch, queries, heads(), width})
        .node("Transpose", {"q"}, "query", {{"perm", Ints{0, 2, 1, 3}}});
    add_heads(model, "k");
    add_heads(model, "v");
    model.node("Transpose", {"k3"}, "key", {{"perm", Ints{0, 1, 3, 2}}});
    if (is_pytorchs) {
      model.node("Mul", {"query", "half"}, "a").node("Mul", {"half", "key"}, "b");
      model.node("MatMul", {"a", "b"}, "scores");
    } else {
      model.node("MatMul", {"query", "key"}, "raw").node("Div", {"raw", "four"}, "scores");
    }
    if (!mask.empty()) model.input("mask", mask).node("Add", {"mask", "scores"}, "masked");
    model.node("Softmax", {mask.empty() ? "scores" : "masked"}, "p");
    if (is_pytorchs) model.node("IsNaN", {"p"}, "nan").node("Where", {"nan", "zero", "p"}, "safe");
    return model.node("MatMul", {is_pytorchs ? "safe" : "p", "v3"}, "mixed")
        .node("Transpose", {"mixed"}, "tokens", {{"perm", Ints{0, 2, 1, 3}}})
        .node("Reshape", {"tokens", "flat"}, "y")
        .output("y");
  }

  std::vector<Tensor> inputs(uint64_t seed) const {
    std::vector<Tensor> all{test::random_tensor({batch, queries, heads(), width}, seed, -2, 2),
                            test::random_tensor({batch, keys, key_heads, width}, seed + 1, -2, 2),
                            test::random_tensor({batch, keys, key_heads, width}, seed + 2)};
    if (mask.empty()) return all;
    Tensor& added = all.emplace_back(test::random_tensor(mask, seed + 3, -3, 3));
    // The first query has no key.
    if (is_pytorchs && added.size() > mask.back())
      std::fill_n(added.data<float>(), mask.back(), -INFINITY);
    return all;
  }

  Tensor reference(const std::vector<Tensor>& given) const {
    const std::vector<double> q = given[0].to_vector<double>();
    const std::vector<double> k = given[1].to_vector<double>();
    const std::vector<double> v = given[2].to_vector<double>();
    const std::vector<double> added = (mask.empty() ? Tensor::from_scalar(0.0F) : given[3])
                                          .broadcast_to({batch, heads(), queries, keys})
                                          .to_vector<double>();
    std::vector<double> y(q.size());
    for (int64_t row = 0; row < batch * queries * heads(); ++row) {
      const int64_t head = row % heads();
      const int64_t image = row / heads() / queries;
      const int64_t line = (image * heads() + head) * queries + row / heads() % queries;
      double total = 0;
      for (int64_t key = 0; key < keys; ++key) {
        const int64_t at = ((image * keys + key) * key_heads + head / repeats) * width;
        double score = mask.empty() ? 0 : added[line * keys + key];
        for (int64_t i = 0; i < width; ++i) score += q[row * width + i] * k[at + i] / 4;
        total += std::exp(score);
        for (int64_t i = 0; i < width; ++i) y[row * width + i] += std::exp(score) * v[at + i];
      }
      for (int64_t i = 0; i < width && total > 0; ++i) y[row * width + i] /= total;
    }
    return Tensor::from_values(y).reshape({batch, queries, heads() * width});
  }
};

size_t steps_after_fusion(const Graph& file, const std::vector<Tensor>& inputs,
                          const Plan& plan = {}) {
  Graph graph = simplified(file);
  apply_plan(graph, plan);
  Program program = lower_graph(graph, layouts_of(inputs), nullptr);
  std::map<NodeId, NodeId> fused_into = fuse_pointwise_steps(program);
  fuse_attention(program, fused_into);
  return program.steps.size();
}

}  // namespace

class AttentionFusionTest : public QObject {
  Q_OBJECT

 private slots:
  void attention_is_one_step_that_matches_the_reference_on_any_threads() {
    std::mt19937_64 random(1);
    const auto among = [&](const std::vector<int64_t>& values) {
      return values[random() % values.size()];
    };
    for (uint64_t place = 0; place < 40; ++place) {
      AttentionCase own{
          among({1, 2}),    among({1, 2, 7, 70}), among({2, 13, 65, 200}), among({1, 3}),
          among({1, 1, 2}), among({3, 16, 20}),   place % 2 == 0,          {}};
      own.mask = std::vector<Shape>{{},
                                    {own.batch, 1, 1, own.keys},
                                    {own.queries, own.keys},
                                    {own.heads(), own.queries, 1}}[random() % 4];
      const Graph graph = own.model().graph();
      const std::vector<Tensor> inputs = own.inputs(4 * place);
      QCOMPARE(steps_after_fusion(graph, inputs), size_t{1});
      const auto run_on = [&](int threads) {
        return Skeleton(graph, layouts_of(inputs), {{.threads = threads}}).run(inputs)[0];
      };
      const Tensor alone = run_on(1);
      QVERIFY2(test::relative_error(alone, own.reference(inputs)) < 2e-6,
               std::to_string(place).c_str());
      QCOMPARE(run_on(5).to_vector<float>(), alone.to_vector<float>());
    }
  }

  void watching_the_scores_keeps_the_steps_apart_and_changes_no_bit() {
    const AttentionCase own{2, 30, 70, 2, 2, 16, true, {30, 70}};
    const std::vector<Tensor> inputs = own.inputs(1);
    const Tensor fused = test::run_once(own.model().graph(), inputs);
    for (const char* watched : {"scores", "masked", "p", "safe"}) {
      const Graph graph = own.model().output(watched).graph();
      QVERIFY(steps_after_fusion(graph, inputs) > 3);
      QCOMPARE(test::run_once(graph, inputs).to_vector<float>(), fused.to_vector<float>());
    }
  }

  void products_in_int8_are_fused_too_and_change_no_bit() {
    for (uint64_t place = 0; place < 12; ++place) {
      const int64_t queries = place < 9 ? 31 : 1;
      const AttentionCase own{
          2, queries, 70, 2, 2, place % 2 == 0 ? 16 : 21, place % 4 < 2, {queries, 70}};
      const Graph graph = own.model().graph();
      std::vector<NodeId> products;
      for (const Node& node : graph.nodes) {
        if (node.op == "MatMul") products.push_back(node.id);
      }
      Plan plan;
      const Quantization centred{0.016F, 128};
      if (place % 3 != 1 || queries == 1)
        plan.nodes[products[0]] = {.scheme = Scheme::Int8,
                                   .operands = {Quantization{0.017F, 121}, centred}};
      if (place % 3 != 2 || queries == 1)
        plan.nodes[products[1]] = {.scheme = Scheme::Int8,
                                   .operands = {Quantization{1.0F / 255, 0}, centred}};
      const std::vector<Tensor> inputs = own.inputs(place);
      const Graph apart = own.model().output("p").graph();
      QCOMPARE(steps_after_fusion(graph, inputs, plan), size_t{1});
      QVERIFY(steps_after_fusion(apart, inputs, plan) > 3);
      const Tensor fused =
          Skeleton(graph, layouts_of(inputs), {{.threads = 3}, plan}).run(inputs)[0];
      QCOMPARE(fused.to_vector<float>(),
               Skeleton(apart, layouts_of(inputs), {{}, plan}).run(inputs)[0].to_vector<float>());
      const double error = test::relative_error(fused, own.reference(inputs));
      QVERIFY2(error > 1e-4 && error < 0.1, std::to_string(error).c_str());
    }
  }

  void a_constant_mask_counts_unless_it_is_all_zeros() {
    const AttentionCase own{1, 4, 20, 1, 1, 8, false, {4, 20}};
    for (const float last : {0.0F, -2.0F}) {
      std::vector<Tensor> inputs = own.inputs(1);
      inputs[3] = Tensor::zeros(DType::Float32, own.mask);
      inputs[3].values<float>().back() = last;
      Graph graph = own.model().graph();
      graph.values[graph.inputs.back().value].constant = inputs[3];
      graph.inputs.pop_back();
      const Tensor wanted = own.reference(inputs);
      inputs.pop_back();
      QVERIFY(test::relative_error(test::run_once(graph, inputs), wanted) < 2e-6);
    }
  }

  void a_query_with_no_key_gives_nan_unless_the_model_hides_it() {
    const AttentionCase own{1, 4, 20, 1, 1, 8, false, {4, 20}};
    std::vector<Tensor> inputs = own.inputs(1);
    std::fill_n(inputs[3].data<float>(), 20, -INFINITY);
    const std::vector<float> y = test::run_once(own.model().graph(), inputs).to_vector<float>();
    QCOMPARE(std::ranges::count_if(y, [](float x) { return std::isnan(x); }), 8);
  }

  void memory_does_not_grow_with_the_square_of_the_tokens() {
    const AttentionCase own{1, 4096, 4096, 1, 1, 16, true, {1, 1, 1, 4096}};
    const Skeleton skeleton(own.model().graph(), layouts_of(own.inputs(1)), {{.threads = 2}});
    QVERIFY(skeleton.bytes() < size_t{4096} * 4096 * sizeof(float) / 16);
  }
};

ASSAY_SUITE(AttentionFusionTest)
#include "attention_fusion_test.moc"
