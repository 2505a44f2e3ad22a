// What the default metric makes of outputs in which something large could hide the damage.

#include "engine/precision/loss/judge.h"

#include <cmath>

#include "tests/engine/precision/precision_cases.h"
#include "tests/support/suite.h"

using namespace assay;

namespace {

constexpr int kJudgedSamples = 40;
constexpr int64_t kRowLength = 50;

Judge judge_of(const std::vector<Tensor>& references, const ValueKind& kind = {.may_change = true},
               LossMetric metric = LossMetric::Auto) {
  return {metric, kind, [&](const auto& visit) { std::ranges::for_each(references, visit); }};
}

// Gives what is added to an element of a signal, which has errors of a tenth of its size.
using Disguise = std::function<float(int sample, int64_t row, int64_t column)>;

std::pair<double, std::string> disguised_loss(const Disguise& disguise, bool rows_vary = false,
                                              LossMetric metric = LossMetric::Auto) {
  std::vector<Tensor> references;
  std::vector<Tensor> actuals;
  for (int sample = 0; sample < kJudgedSamples; ++sample) {
    const Shape shape{rows_vary ? 3 + sample % 5 : 6, kRowLength};
    Tensor& wanted = references.emplace_back(test::random_tensor(shape, sample));
    Tensor& got = actuals.emplace_back(test::random_tensor(shape, 100 + sample, -0.1F, 0.1F));
    for (int64_t i = 0; i < wanted.size(); ++i) {
      wanted.data<float>()[i] += disguise(sample, i / kRowLength, i % kRowLength);
      got.data<float>()[i] += wanted.data<float>()[i];
    }
  }
  const Judge judge = judge_of(references, {.may_change = true}, metric);
  LossColumn column;
  for (int sample = 0; sample < kJudgedSamples; ++sample)
    column.terms.push_back(judge.term(actuals[sample], references[sample], {}, true));
  return {column.value(), judge.describe()};
}

bool is_a_tenth(double loss) { return std::abs(loss - 0.1) < 0.004; }

Tensor matrix_of(const std::vector<float>& values, int64_t columns) {
  return Tensor::from_values(values).reshape({std::ssize(values) / columns, columns});
}

}  // namespace

class JudgeTest : public QObject {
  Q_OBJECT

 private slots:
  void an_offset_or_a_grid_dilutes_only_l2() {
    const Disguise offset = [](int, int64_t, int64_t) { return 1000; };
    const Disguise grid = [](int, int64_t row, int64_t column) { return 32 * row + 8 * column; };
    for (const Disguise& disguise : {offset, grid}) {
      QVERIFY(is_a_tenth(disguised_loss(disguise).first));
      QVERIFY(disguised_loss(disguise, false, LossMetric::L2).first < 0.001);
    }
    const Disguise columns = [](int, int64_t, int64_t column) { return 8 * column; };
    const Disguise huge = [](int, int64_t row, int64_t column) {
      return row + column == 0 ? 1e12 : 0;
    };
    QVERIFY(is_a_tenth(disguised_loss(huge).first));
    QVERIFY(is_a_tenth(disguised_loss(columns, /*rows_vary=*/true).first));
  }

  void a_row_s_offset_is_judged_apart() {
    const auto [loss, how] = disguised_loss(
        [](int sample, int64_t row, int64_t) { return -20 * ((sample * 7 + row * 3) % 11); });
    QVERIFY(is_a_tenth(loss) && test::mentions(how, "each row's offset"));
    QVERIFY(!test::mentions(disguised_loss([](int, int64_t, int64_t) { return 0; }).second, "row"));
  }

  void masks_are_left_out_wherever_they_fall() {
    for (const float mask : {-100.F, -1e4F, -1e9F, -INFINITY}) {
      const auto [loss, how] = disguised_loss([&](int sample, int64_t, int64_t column) {
        return (column + sample) % 5 == 0 ? mask : 0;
      });
      QVERIFY2(is_a_tenth(loss), qPrintable(QString::number(loss)));
      QCOMPARE(test::mentions(how, "masks"), std::isfinite(mask));
    }
  }

  void a_mask_that_lifts_is_an_error_and_large_data_is_no_mask() {
    const std::vector references{matrix_of({1, 2, -1e4}, 3), matrix_of({-1e4, 0, 1}, 3),
                                 matrix_of({3, -1e4, 1}, 3)};
    QVERIFY(judge_of(references).term(matrix_of({1, 2, 0}, 3), references[0], {}, true).error >
            1e7);
    const std::vector large{test::random_tensor({400}, 1, -1e6F, 1e6F),
                            Tensor::from_scalar(1.F, {400})};
    QVERIFY(!test::mentions(judge_of(large).describe(), "masks"));
  }

  void an_output_that_never_varies_is_judged_by_its_size() {
    const Tensor same = matrix_of({3, 4}, 2);
    const LossTerm term = judge_of({same, same}).term(matrix_of({3, 5}, 2), same, {}, true);
    QVERIFY(term.error == 1 && term.weight == 25);
  }

  void indices_are_matched_in_any_order() {
    const auto indices = [](const Ints& values, const Shape& shape) {
      return Tensor::from_values(values).reshape(shape);
    };
    const Tensor top = indices({1, 2, 3, 4, 5, 6}, {2, 3});
    const Tensor other = indices({0, 2, 3, 4, 5, 6}, {2, 3});
    const LossTerm lists = judge_of({top, other}, {.selected = Selected{.axis = -1}})
                               .term(indices({3, 1, 2, 5, 4, 1}, {2, 3}), top, {}, true);
    QVERIFY(lists.error == 1 && lists.weight == 6);
    const LossTerm kept = judge_of({top, other}, {.selected = Selected{}})
                              .term(indices({7, 8, 9, 4, 5, 6, 1, 2, 3}, {3, 3}), top, {}, true);
    QVERIFY(kept.error == 1 && kept.weight == 3);
    // A full sort has nothing but its order.
    const Tensor sorted = indices({2, 0, 1}, {1, 3});
    const Tensor swapped = indices({0, 2, 1}, {1, 3});
    const Judge ranking = judge_of({sorted, swapped}, {.selected = Selected{.axis = -1}});
    QCOMPARE(ranking.term(swapped, sorted, {}, true).error, 2.0);
  }

  void boxes_are_matched_though_their_order_and_count_change() {
    const Tensor boxes = matrix_of({0, 0, 100, 0, 0, 100, 100, 100}, 2);
    const Judge judge = judge_of({boxes, matrix_of({0, 100, 100, 0}, 2)}, {.selected = Selected{}});
    const auto term = [&](const std::vector<float>& values) {
      return judge.term(matrix_of(values, 2), boxes, {}, false);
    };
    QCOMPARE(term({100, 100, 0, 3, 100, 0, 0, 100}).error, 9.0);
    const LossTerm missing = term({100, 100, 0, 0, 100, 0});
    QCOMPARE(std::sqrt(missing.error / missing.weight), 0.25);
    QCOMPARE(term({}).error, missing.weight);
  }

  void a_selection_is_followed_only_while_its_items_stay_apart() {
    test::TestModel model;
    model.input("x", {1, 8}).input("table", {8, 4}).weight("k", Tensor::from_values(Ints{3}));
    model.node("TopK", {"x", "k"}, "best");
    Graph graph = model.node("Identity", {"best"}, "y").output("y").graph();
    const ValueId where = graph.add_value("where");
    const ValueId rows = graph.add_value("rows");
    graph.nodes[0].outputs = {graph.value_named("best"), where};
    graph.nodes.push_back(
        {.op = "Gather", .inputs = {graph.value_named("table"), where}, .outputs = {rows}});
    graph.nodes.push_back(
        {.op = "ReduceSum", .inputs = {rows}, .outputs = {graph.add_value("sum")}});
    graph.nodes.push_back(
        {.op = "MatMul", .inputs = {rows, rows}, .outputs = {graph.add_value("dense")}});
    graph.nodes.push_back({.op = "Mul",
                           .inputs = {graph.value_named("dense"), rows},
                           .outputs = {graph.add_value("gated")}});
    const std::vector<ValueKind> kinds = value_kinds(graph);
    QCOMPARE(std::ranges::count_if(kinds,
                                   [](const ValueKind& kind) { return kind.selected.has_value(); }),
             2);
    QVERIFY(kinds[where].selected->axis == -1 && kinds[rows].selected);
  }

  void an_output_of_steps_or_of_nothing_is_not_proved_by_no_change() {
    test::TestModel model;
    model.input("x", {1, 4}).weight("w", test::random_tensor({4, 4}, 1));
    model.node("MatMul", {"x", "w"}, "p")
        .node("Sign", {"p"}, "signs")
        .node("Mul", {"signs", "p"}, "y");
    const Graph graph = model.output("y").graph();
    const std::vector<ValueKind> kinds = value_kinds(graph);
    QVERIFY(!kinds[graph.value_named("y")].is_stepped);
    const Tensor signs = matrix_of({1, -1}, 2);
    const Judge stepped =
        judge_of({signs, matrix_of({1, 1}, 2)}, kinds[graph.value_named("signs")]);
    QCOMPARE(stepped.term(signs, signs, {}, true).borderline_error, 4.0);
    const Tensor none(DType::Float32, {0, 4});
    const Judge blind = judge_of({none, none}, {.may_change = true, .selected = Selected{}});
    QCOMPARE(LossColumn{{blind.term(none, none, {}, true)}}.value(), 1.0);
  }

  void a_grid_that_follows_the_input_s_size_is_judged_behind() {
    test::TestModel model;
    model.input("x", {4}).weight("stride", Tensor::from_scalar(8.0F));
    model.node("Shape", {"x"}, "size").node("Cast", {"size"}, "grid", {{"to", int64_t{1}}});
    model.node("Add", {"x", "grid"}, "cells").node("Mul", {"cells", "stride"}, "y");
    const Graph graph = model.output("y").graph();
    QCOMPARE(judged_values(graph, LossMetric::Auto), std::vector{graph.value_named("x")});
    QCOMPARE(judged_values(graph, LossMetric::L2), graph.outputs);
  }

  void a_pixel_s_offset_is_judged_apart_and_kl_takes_no_softmax_of_probabilities() {
    std::vector<Tensor> logits;
    for (int sample = 0; sample < 8; ++sample) {
      Tensor& own = logits.emplace_back(test::random_tensor({1, 8, 3, 3}, sample));
      const Tensor offsets = test::random_tensor({9}, 50 + sample, -100, 100);
      for (int i = 0; i < 72; ++i) own.data<float>()[i] += offsets.data<float>()[i % 9];
    }
    QVERIFY(test::mentions(judge_of(logits).describe(), "each pixel's offset"));
    const std::vector chances{matrix_of({0.9, 0.8}, 2), matrix_of({0.1, 0.3}, 2)};
    QVERIFY(!judge_of(chances, {.is_squashed = true}, LossMetric::Kl).uses_metric());
  }

  void confident_probabilities_are_charged_for_a_borderline_input() {
    const auto chances = [](double odds) {
      const auto low = static_cast<float>(1 / (1 + std::exp(odds)));
      return matrix_of({1 - low, low}, 2);
    };
    const LossTerm term =
        judge_of({chances(10), chances(-12)}).term(chances(10.5), chances(10), {}, true);
    // The mean squared change of both probabilities, over margins from 0 to 10.
    double mean = 0;
    for (int step = 0; step < 1000; ++step) {
      const double odds = (step + 0.5) / 100;
      const auto low = [&](double shift) { return chances(odds + shift).data<float>()[1]; };
      mean += 2 * std::pow(low(0.25) - low(-0.25), 2) / 1000;
    }
    QVERIFY(term.error < 1e-9 && std::abs(term.borderline_error / mean - 1) < 0.02);
  }
};

ASSAY_SUITE(JudgeTest)
#include "judge_test.moc"
