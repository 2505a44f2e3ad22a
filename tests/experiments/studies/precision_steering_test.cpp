#include <QTemporaryDir>
#include <algorithm>

#include "assay/formats/npz.h"
#include "engine/formats/file.h"
#include "experiments/studies/precision/precision_session.h"
#include "experiments/studies/precision/sensitivity_text.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

class PrecisionSteeringTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  PrecisionOptions options_{.model = folder_.filePath("four.onnx").toStdString(),
                            .samples = folder_.filePath("four.npz").toStdString(),
                            .cost = CostMeasure::Bitops};

  static PrecisionResult repeated(const PrecisionResult& result) {
    return run_study(find_study("precision"), recorded_arguments("precision", result.provenance))
        .as<PrecisionResult>();
  }

  // Finishes once so many layers and plans of the front have been shown.
  PrecisionResult finished_after(size_t steps) const {
    Steering steering;
    const auto watch = [&](const PrecisionResult& so_far) {
      if (so_far.report.nodes.size() + so_far.report.front.size() == steps) steering.finish();
    };
    return PrecisionSession(options_, {}, watch, &steering).select(options_, {}, watch);
  }

  static std::vector<double> losses_of(const std::vector<PlanPoint>& front) {
    std::vector<double> losses(front.size());
    std::ranges::transform(front, losses.begin(), &PlanPoint::loss);
    return losses;
  }

 private slots:
  void initTestCase() {
    test::TestModel model;
    model.input("x", {1, 8, 6, 6});
    model.weight("w0", test::random_tensor({8, 8, 3, 3}, 1)).node("Conv", {"x", "w0"}, "a");
    model.weight("w1", test::random_tensor({8, 1, 3, 3}, 2));
    model.node("Conv", {"a", "w1"}, "b", {{"group", int64_t{8}}});
    model.weight("w2", test::random_tensor({8, 8, 1, 1}, 3)).node("Conv", {"b", "w2"}, "c");
    model.weight("w3", test::random_tensor({4, 4, 1, 1}, 4));
    model.node("Conv", {"c", "w3"}, "d", {{"group", int64_t{2}}}).output("d");
    write_file(options_.model, model.bytes());
    write_npz(options_.samples, {{"x", test::random_tensor({48, 8, 6, 6}, 5)}});
  }

  void each_layers_loss_arrives_by_itself_and_is_the_one_that_stands() {
    std::vector<size_t> counts;
    std::map<NodeId, PrecisionRecommendation> early;
    const PrecisionResult result = run_precision(options_, {}, [&](const PrecisionResult& so_far) {
      if (so_far.finished || !so_far.report.front.empty()) return;
      counts.push_back(so_far.report.nodes.size());
      early = so_far.report.nodes;
    });
    QCOMPARE(counts, (std::vector<size_t>{0, 1, 2, 3, 4}));
    for (const auto& [id, layer] : early) {
      QVERIFY(sensitivity_of(layer)->accuracy_loss > 0);
      QCOMPARE(sensitivity_of(layer)->accuracy_loss,
               sensitivity_of(result.report.nodes.at(id))->accuracy_loss);
    }
  }

  void finishing_early_leaves_a_checked_plan_that_the_command_repeats() {
    const PrecisionResult result = finished_after(2);
    const PrecisionReport& report = result.report;
    QVERIFY(report.chosen.schemes.contains(0) && !report.chosen.schemes.contains(2));
    QVERIFY(sensitivity_of(report.nodes.at(1)) && !sensitivity_of(report.nodes.at(2)));
    QVERIFY(report.verdict.meets_criteria && report.verdict.loss_bound > 0);
    QVERIFY(report.verdict.finding.find("2 of 4 layers not measured") != std::string::npos);
    QCOMPARE(result.provenance.options.at("until"), "2");
    QVERIFY(repeated(result).report.plan == report.plan);
  }

  void it_can_be_finished_at_any_step() {
    const PrecisionResult at_once = finished_after(0);
    QVERIFY(at_once.finished && at_once.report.chosen.schemes.empty());
    const PrecisionResult in_front = finished_after(6);
    QVERIFY(in_front.report.front.size() < run_precision(options_).report.front.size());
    QCOMPARE(losses_of(repeated(in_front).report.front), losses_of(in_front.report.front));
  }

  void a_pin_on_a_layer_that_was_not_reached_does_not_lose_the_run() {
    PrecisionOptions options = options_;
    options.until = 1;
    options.pins = {{"d", Scheme::Int8}};
    QCOMPARE(run_precision(options).report.nodes.at(3).scheme, Scheme::Fp32);
  }

  void a_pick_is_checked_and_leaves_the_front_and_the_oracle() {
    PrecisionSession session(options_);
    const PrecisionReport own = session.select(options_).report;
    QVERIFY(own.oracle && !own.chosen.schemes.empty());
    PrecisionOptions options = options_;
    options.pick = {{2, Scheme::Int16}};
    const PrecisionResult result = session.select(options);
    const PrecisionReport& picked = result.report;
    QCOMPARE(picked.chosen.schemes, options.pick);
    QCOMPARE(picked.oracle->schemes, own.oracle->schemes);
    QVERIFY(picked.regret > 1.5 && picked.verdict.loss_bound > 0);
    QVERIFY(picked.verdict.loss < own.verdict.loss);
    for (const PlanPoint& point : own.front)
      QVERIFY(std::ranges::count(picked.front, point.schemes, &PlanPoint::schemes) > 0);
    QVERIFY(repeated(result).report.plan == picked.plan);
  }

  void a_pick_over_the_budget_misses_the_criteria_and_has_no_regret() {
    PrecisionOptions options = options_;
    options.criteria.max_accuracy_loss = 1e-5;
    options.pick = {{0, Scheme::Int8}};
    const PrecisionReport report = run_precision(options).report;
    QVERIFY(report.chosen.schemes == options.pick && !report.verdict.meets_criteria);
    QVERIFY(report.oracle && !report.regret);
    options.pick = {{4, Scheme::Int8}};
    QVERIFY_THROWS_EXCEPTION(InputError, run_precision(options));
  }

  void layers_are_ranked_by_their_loss_in_8_bits_even_if_they_stay_in_fp32() {
    PrecisionOptions options = options_;
    options.criteria.max_accuracy_loss = 0;
    const auto result = from_json<PrecisionResult>(to_json(run_precision(options)));
    Words kinds;
    for (const NodeSummary& node : result.graph.nodes) {
      kinds.push_back(node.kind + ", " + weights_text(node));
      const PrecisionRecommendation& advice = result.report.nodes.at(node.id);
      QVERIFY(advice.accuracy_loss == 0 && sensitivity_of(advice)->accuracy_loss > 1e-3);
      QVERIFY(rounding_errors_of(advice) != nullptr);
    }
    QCOMPARE(kinds, (Words{"3x3, w0 8x8x3x3", "depthwise 3x3, w1 8x1x3x3", "pointwise, w2 8x8x1x1",
                           "grouped 1x1, w3 4x4x1x1"}));
    // 16 pixels of 576 MACs, then 4 pixels of 72, 64 and 16.
    QCOMPARE(cost_shares(result.report).at(0), 9216.0 / (9216 + 4 * 152));
  }
};

ASSAY_SUITE(PrecisionSteeringTest)
#include "precision_steering_test.moc"
