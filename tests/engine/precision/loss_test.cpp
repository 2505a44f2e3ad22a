#include <cmath>

#include "engine/precision/loss/judged_values.h"
#include "engine/precision/loss/output_loss.h"
#include "tests/support/suite.h"
#include "tests/support/test_model.h"

using namespace assay;

class LossTest : public QObject {
  Q_OBJECT

  static Tensor floats(const std::vector<float>& values) { return Tensor::from_values(values); }

 private slots:
  void l2_pools_the_samples_before_dividing() {
    const LossColumn column{{difference_term(floats({3, 1}), floats({3, 0})),
                             difference_term(floats({0, 4}), floats({0, 4}))}};
    QCOMPARE(column.value(), 1.0 / 5);
  }

  void zeros_nans_and_infinities_have_defined_losses() {
    const auto loss = [](const std::vector<float>& actual, const std::vector<float>& reference) {
      return LossColumn{{difference_term(floats(actual), floats(reference))}}.value();
    };
    QCOMPARE(loss({0}, {0}), 0.0);
    QVERIFY(std::isinf(loss({1}, {0})));
    QVERIFY(std::isinf(loss({NAN}, {1})));
    QCOMPARE(loss({-INFINITY, 3}, {-INFINITY, 2}), 0.5);
    QCOMPARE(loss({-1e9F, 3}, {-1e9F, 2}), 0.5);
  }

  void classes_are_found_behind_a_move_to_channels_last() {
    const auto judged = [](const Ints& order, int64_t softmax_axis) {
      test::TestModel model;
      model.input("x", {1, 3, 4, 5}).node("Transpose", {"x"}, "moved", {{"perm", order}});
      const Graph graph =
          model.node("Softmax", {"moved"}, "y", {{"axis", softmax_axis}}).output("y").graph();
      return QString::fromStdString(
          graph.values[with_channels_first(graph, graph.outputs[0])].name);
    };
    QCOMPARE(judged({0, 2, 3, 1}, -1), "x");
    QCOMPARE(judged({0, 2, 3, 1}, 1), "y");
    QCOMPARE(judged({0, 1, 3, 2}, 3), "y");
  }

  void answers_are_counted_by_row() {
    const Tensor before = floats({1, 0, 0, 1, 1, 0}).reshape({3, 2, 1});
    const Tensor after = floats({0, 1, 1, 0, 1, 0}).reshape({3, 2, 1});
    QCOMPARE(top1_term(after, before).error, 2.0);
    QCOMPARE(top1_term(after, before).weight, 3.0);
    QCOMPARE(top_answers(floats({1, 0, 5, 0, 2, 4}).reshape({1, 2, 1, 3})), (Ints{0, 1, 0}));
    QCOMPARE(accuracy_term(after, before, Ints{0, 0, 0}).error, 0.0);
    QCOMPARE(accuracy_term(after, before, Ints{0, 1, 0}).error, 2.0);
    ASSAY_VERIFY_REFUSED(accuracy_term(after, before, {}), "labels");
    ASSAY_VERIFY_REFUSED(accuracy_term(after, before, Ints{1, 2, 1}), "from 0 to 1");
  }

  void an_output_whose_shape_changed_agrees_nowhere() {
    QCOMPARE(difference_term(floats({3}), floats({3, 4})).error, 34.0);
    QCOMPARE(difference_term(floats({3}), floats({3, 4})).weight, 25.0);
    const Tensor two = Tensor::from_values(Ints{1, 2});
    QCOMPARE(difference_term(two, two.slice(0, 0, 1)).error, 2.0);
    QCOMPARE(top1_term(Tensor(), floats({0, 1})).error, 1.0);
    QCOMPARE(accuracy_term(Tensor(), floats({0, 1}), Ints{1}).error, 1.0);
  }

  void cosine_and_kl_are_means_over_rows() {
    const Tensor before = floats({1, 0, 3, 4}).reshape({2, 2});
    const LossTerm cosine = cosine_term(floats({1, 1, 6, 8}).reshape({2, 2}), before);
    QVERIFY(std::abs(cosine.error - (1 - std::sqrt(0.5))) < 1e-12 && cosine.weight == 2);
    // From even odds to 3 to 1, whatever the offset.
    const double divergence = 0.5 * std::log(0.5 / 0.75) + 0.5 * std::log(0.5 / 0.25);
    const Tensor logits = floats({7 + std::log(3.0F), 7, -INFINITY});
    QVERIFY(std::abs(kl_term(logits, floats({0, 0, -INFINITY}), false).error - divergence) < 1e-6);
    QVERIFY(std::abs(kl_term(floats({0.75, 0.25, 0}), floats({0.5, 0.5, 0}), true).error -
                     divergence) < 1e-6);
  }

  void a_concatenated_output_is_judged_in_parts() {
    test::TestModel model;
    model.input("a", {2}).input("b", {2}).node("Concat", {"a", "b"}, "c", {{"axis", int64_t{0}}});
    model.node("Flatten", {"c"}, "flat")
        .node("Concat", {"flat", "flat"}, "y", {{"axis", int64_t{0}}});
    const Graph graph = model.output("y").graph();
    QCOMPARE(judged_values(graph, LossMetric::L2),
             (std::vector{graph.value_named("a"), graph.value_named("b")}));
  }
};

ASSAY_SUITE(LossTest)
#include "loss_test.moc"
