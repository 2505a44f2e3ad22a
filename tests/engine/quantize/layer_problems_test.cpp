#include "engine/quantize/layer_problems.h"

#include "assay/optimize/minimize.h"
#include "tests/engine/quantize/refit_cases.h"
#include "tests/support/suite.h"
#include "tests/support/test_model.h"

using namespace assay;
using namespace assay::test;

class LayerProblemsTest : public QObject {
  Q_OBJECT

  static std::vector<ProblemOfLayer> problems_of(const TestModel& model, const Tensor& inputs) {
    const Graph graph = model.graph();
    return find_layer_problems(graph, split_samples(graph, {{"x", inputs}}, "").items, "", 1, {},
                               {});
  }

 private slots:
  void the_optimum_is_the_refit_and_the_errors_are_of_the_judging_patches() {
    const Quantization input = Quantization::spanning(-0.9F, 1);
    const Numbers weights = random_tensor({10}, 1).to_vector<double>();
    const Patches patches{related_rows(400, 10, 3, 2), related_rows(100, 10, 3, 3)};
    const LayerProblem problem(weights, patches, input);
    const Numbers change =
        minimize(problem.pose(), OptimizationAlgorithm::ConjugateGradient).weights;
    const Numbers expected = naive_refit(patches.fitting, weights, input);
    for (size_t i = 0; i < weights.size(); ++i)
      QVERIFY(std::abs(weights[i] + change[i] - expected[i]) < 1e-3);

    const auto error_with = [&](const Numbers& fitted) {
      return std::sqrt(naive_squared_error(patches.judging, weights, fitted, input) /
                       naive_squared_error(patches.judging, weights, Numbers(11), input));
    };
    Numbers untouched = weights;
    untouched.push_back(0);
    QVERIFY(std::abs(problem.error_before() / error_with(untouched) - 1) < 1e-3);
    QVERIFY(std::abs(problem.error_after(change) / error_with(expected) - 1) < 1e-3);
  }

  void a_problem_is_bounded_however_large_its_layer() {
    TestModel model;
    model.input("x", {1, 40, 40, 40}).weight("w", random_tensor({2, 40, 3, 3}, 1));
    model.weight("wide", random_tensor({1, 2, 13, 13}, 2)).node("Conv", {"x", "w"}, "a");
    model.node("Conv", {"a", "wide"}, "b").output("b");
    const auto found = problems_of(model, random_tensor({8, 40, 40, 40}, 3));
    QCOMPARE(found.at(0).problem.value().data().shape(), (Shape{1536, 14 * 9}));
    QCOMPARE(found.at(1).problem.value().data().shape(), (Shape{1536, 128}));
  }

  // Only the last channel varies, so patches of any other would have no error.
  void a_grouped_layer_gives_the_longest_filter_of_its_widest_channel() {
    Tensor inputs = Tensor::zeros(DType::Float32, {8, 3, 6, 6});
    inputs.slice(1, 2, 1).assign(random_tensor({8, 1, 6, 6}, 1));
    TestModel model;
    model.input("x", {1, 3, 6, 6});
    model.weight("w", Tensor::from_values<float>({9, 9, 9, 9, 1, 2}).reshape({6, 1, 1, 1}));
    model.node("Conv", {"x", "w"}, "y", {{"group", int64_t{3}}}).output("y");
    const ProblemOfLayer layer = problems_of(model, inputs).at(0);
    QCOMPARE(layer.filter, 5);
    // An even spread over 255 steps has 1/255 of its RMS in rounding, and a range has some room.
    const double error = layer.problem.value().error_before();
    QVERIFY2(error > 0.8 / 255 && error < 2.0 / 255, qPrintable(QString::number(error * 255)));
  }

  void a_layer_that_int8_cannot_take_says_why() {
    TestModel model;
    model.input("x", {4, 4}).weight("w", random_tensor({4, 4}, 1));
    model.node("MatMul", {"x", "x"}, "square").node("MatMul", {"square", "w"}, "y").output("y");
    const auto found = problems_of(model, random_tensor({8, 4, 4}, 2));
    QVERIFY(!found.at(0).problem && !found[0].obstacle.empty());
    QVERIFY(found.at(1).problem && found[1].name == "y" && found[1].node == 1);
  }
};

ASSAY_SUITE(LayerProblemsTest)
#include "layer_problems_test.moc"
