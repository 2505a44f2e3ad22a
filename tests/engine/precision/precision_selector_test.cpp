#include "assay/precision/precision_selector.h"

#include <cmath>

#include "tests/engine/precision/precision_cases.h"
#include "tests/support/suite.h"

using namespace assay;
using test::by_bitops;
using test::mentions;

namespace {

constexpr NodeId kRobust = 0;
constexpr NodeId kFragile = 2;

// Two products, joined. The fragile one's input has a huge column that its weights ignore, which
// leaves too few quantised values for the columns that matter, even when equalised. Its outputs are
// tiny beside the robust one's.
Graph two_heads() {
  Tensor stretch = Tensor::from_scalar(1.0F, {32});
  stretch.values<float>()[0] = 1e7F;
  Tensor ignoring = test::random_tensor({32, 8}, 2, -1e-4F, 1e-4F);
  ignoring.row(0).assign(Tensor::from_scalar(0.0F));
  test::TestModel model;
  model.input("x", {4, 32}).weight("w", test::random_tensor({32, 16}, 1));
  model.weight("stretch", stretch).weight("ignoring", ignoring);
  model.node("MatMul", {"x", "w"}, "robust").node("Mul", {"x", "stretch"}, "stretched");
  model.node("MatMul", {"stretched", "ignoring"}, "fragile");
  return model.node("Concat", {"robust", "fragile"}, "y", {{"axis", int64_t{1}}})
      .output("y")
      .graph();
}

Samples uniform_samples(int64_t count) {
  return split_samples(two_heads(), {{"x", test::random_tensor({count, 4, 32}, 3)}}, "samples");
}

// With only int8 and fp32 to choose from.
AutomaticPrecisionSelector int8_selector(const PrecisionCriteria& criteria = {}) {
  return AutomaticPrecisionSelector::with_strategy(
      criteria, {.priorities = {{Scheme::Int8, 0.8}, {Scheme::Fp32, 0.2}}});
}

const std::string& verdict_on(const PrecisionRecommendation& node, Scheme scheme) {
  return std::ranges::find(node.candidates, scheme, &PrecisionCandidate::scheme)->verdict;
}

}  // namespace

class PrecisionSelectorTest : public QObject {
  Q_OBJECT

  MeasuredModel analysis_{two_heads(), uniform_samples(32), by_bitops()};

 private slots:
  void a_layer_s_recommendation_describes_its_weights() {
    const auto nodes = AutomaticPrecisionSelector(PrecisionCriteria{})
                           .analyze_graph(two_heads(), uniform_samples(8), by_bitops());
    QCOMPARE(nodes.at(kRobust).weights->size, 32 * 16);
    QCOMPARE(nodes.at(kFragile).weights->sparsity, 1.0 / 32);
    QVERIFY(!nodes.at(1).weights);
  }

  void a_node_that_ruins_a_small_part_stays_in_fp32() {
    const PrecisionReport report = int8_selector().select(analysis_);
    QCOMPARE(report.chosen.int8_nodes, std::vector{kRobust});
    QVERIFY(mentions(report.nodes.at(kFragile).reasoning, "more than the budget"));
    QCOMPARE(verdict_on(report.nodes.at(kFragile), Scheme::Int8), "over budget alone");
    QCOMPARE(report.verdict.int8_mac_share, 2.0 / 3);
    QCOMPARE(report.verdict.speedup, 3 / (1 + 2.0 / 16));
    QVERIFY(report.verdict.meets_criteria);
    QVERIFY(report.fixed_rule.loss > 0.5);
    QCOMPARE(report.regret, 1.0);
    QCOMPARE(report.nodes.size(), 4U);
  }

  void the_reported_loss_is_that_of_the_plan_on_the_held_out_samples() {
    AnalysisOptions options = by_bitops();
    options.metric = LossMetric::L2;
    MeasuredModel analysis(two_heads(), uniform_samples(32), options);
    const PrecisionReport report = int8_selector().select(analysis);
    QCOMPARE(report.verdict.held_out_samples, 11);
    const auto layouts = layouts_of(analysis.search_samples()[0].inputs());
    const Skeleton exact(two_heads(), layouts);
    const Skeleton planned(two_heads(), layouts, {.plan = report.plan});
    const Tensor wanted(DType::Float32, {11, 4, 24});
    const Tensor got(DType::Float32, {11, 4, 24});
    for (int i = 0; i < 11; ++i) {
      wanted.row(i).assign(exact.run(analysis.held_out_samples()[i].inputs())[0]);
      got.row(i).assign(planned.run(analysis.held_out_samples()[i].inputs())[0]);
    }
    const double clipping = test::option_in(analysis.evidence().nodes[0], Scheme::Int8).clipping;
    const auto [low, high] = *report.verdict.loss_interval;
    QVERIFY(0 < low && low < report.verdict.loss && report.verdict.loss < high);
    QVERIFY(std::abs(*report.verdict.predicted_loss / report.chosen.loss / std::sqrt(1 + clipping) -
                     1) < 1e-3);
    const OutputPair& worst = report.worst_samples.at(0).outputs.at(0);
    QVERIFY(
        std::abs(report.worst_samples[0].loss / test::relative_error(worst.planned.slice(1, 0, 16),
                                                                     worst.fp32.slice(1, 0, 16)) -
                 1) < 1e-6);
    QVERIFY(report.worst_samples[0].loss > report.verdict.loss);
    QVERIFY(std::abs(report.verdict.loss /
                         test::relative_error(got.slice(2, 0, 16), wanted.slice(2, 0, 16)) -
                     1) < 1e-6);
  }

  void held_out_samples_are_not_calibrated_on_and_can_veto_a_plan() {
    Samples samples = uniform_samples(32);
    for (Sample& sample : samples.items) {
      if (sample.origin != analysis_.held_out_samples()[0].origin) continue;
      sample = Sample::of({test::random_tensor({4, 32}, 4, -50, 50)});
    }
    MeasuredModel shifted(two_heads(), samples, by_bitops());
    QCOMPARE(shifted.plan_for(shifted.evidence().all_in(Scheme::Int8)),
             analysis_.plan_for(analysis_.evidence().all_in(Scheme::Int8)));
    const PrecisionReport report = int8_selector().select(shifted);
    QVERIFY(report.chosen.int8_nodes.empty());
    QVERIFY(mentions(report.verdict.finding, "on the held-out samples"));
    QCOMPARE(verdict_on(report.nodes.at(kRobust), Scheme::Int8), "failed the held-out check");
    QVERIFY(!report.regret);
    // Ranges that are found at run time cannot be passed.
    const PrecisionReport fallback = AutomaticPrecisionSelector().select(shifted);
    QCOMPARE(fallback.nodes.at(kRobust).scheme, Scheme::Dynamic);
    QVERIFY(fallback.verdict.meets_criteria &&
            mentions(fallback.verdict.finding, "A more aggressive plan"));
    // The plan that loses least on the search samples is no refuge if it has such ranges.
    AutomaticPrecisionSelector no_fp32;
    no_fp32.strategy.priorities = {{Scheme::Int16, 1}, {Scheme::Dynamic, 0.5}};
    no_fp32.strategy.performance_weight = 0;
    no_fp32.pins = {{"fragile", Scheme::Fp32}};
    const PrecisionReport rescued = no_fp32.select(shifted);
    QVERIFY(rescued.nodes.at(kRobust).scheme == Scheme::Dynamic && rescued.verdict.meets_criteria);
  }

  void a_few_unchanged_answers_do_not_prove_a_small_budget() {
    AnalysisOptions options = by_bitops();
    options.metric = LossMetric::Top1;
    MeasuredModel few(two_heads(), uniform_samples(4), options);
    QCOMPARE(test::option_in(few.evidence().nodes[1], Scheme::Int8).loss.loss.value, 0.0);
    QVERIFY(int8_selector().select(few).chosen.int8_nodes.empty());
  }

  void an_integer_output_is_judged_by_the_answers_that_may_change() {
    for (const std::string op : {"ArgMax", "Shape"}) {
      test::TestModel model;
      model.input("x", {4, 32}).weight("w", test::random_tensor({32, 3}, 1));
      model.node("MatMul", {"x", "w"}, "y").node(op, {"y"}, "answers").output("y");
      MeasuredModel few(model.output("answers").graph(), uniform_samples(8), by_bitops());
      QCOMPARE(int8_selector().select(few).chosen.schemes.empty(), op == "ArgMax");
    }
  }

  void a_lone_score_beside_the_classes_is_judged_by_its_size() {
    test::TestModel model;
    model.input("x", {4, 32}).weight("w", test::random_tensor({32, 3}, 1));
    model.node("MatMul", {"x", "w"}, "y").node("ReduceL2", {"y"}, "score").output("score");
    const auto loss_by = [&](LossMetric metric) {
      AnalysisOptions options = by_bitops();
      options.metric = metric;
      MeasuredModel analysis(model.graph(), uniform_samples(8), options);
      return analysis.search_loss(analysis.evidence().all_in(Scheme::Int8), true, {})
          .parts.at(0)
          .value;
    };
    ASSAY_VERIFY_REFUSED(loss_by(LossMetric::Top1), "use the auto or l2 metric");
    model.output("y");
    QVERIFY(loss_by(LossMetric::L2) > 0);
    QCOMPARE(loss_by(LossMetric::Top1), loss_by(LossMetric::L2));
  }

  void a_budget_of_zero_or_a_forbidden_scheme_means_fp32() {
    AutomaticPrecisionSelector sensitive;
    sensitive.operation_profiles["MatMul"].quantization_sensitive = true;
    for (const auto& selector :
         {AutomaticPrecisionSelector(PrecisionCriteria::Custom{0, 1}), sensitive,
          AutomaticPrecisionSelector::with_strategy({}, {.priorities = {{Scheme::Fp32, 1}}}),
          AutomaticPrecisionSelector::with_strategy({}, {.performance_weight = 0})}) {
      const PlanVerdict verdict = selector.select(analysis_).verdict;
      QVERIFY(verdict.int8_mac_share == 0 && verdict.loss == 0 && verdict.meets_criteria);
    }
  }

  void criteria_that_cannot_be_met_are_a_result() {
    const PlanVerdict greedy =
        int8_selector(PrecisionCriteria::Custom{0.02, 10}).select(analysis_).verdict;
    QVERIFY(!greedy.meets_criteria && greedy.speedup > 1 &&
            mentions(greedy.finding, "speed-up of 10× that was asked for: that takes a budget"));

    AutomaticPrecisionSelector pinned;
    pinned.pins = {{"*", Scheme::Fp32}, {"frag*", Scheme::Int8}};
    const PrecisionReport report = pinned.select(analysis_);
    QCOMPARE(report.chosen.int8_nodes, std::vector{kFragile});
    QVERIFY(!report.verdict.meets_criteria);
    pinned.pins = {{"stretched", Scheme::Int8}};
    ASSAY_VERIFY_REFUSED(pinned.select(analysis_), "no Conv, MatMul, Gemm or embedding table");
  }

  void priorities_and_profiles_break_ties() {
    const auto scheme_under = [&](const AutomaticPrecisionSelector& selector) {
      return selector.select(analysis_).nodes.at(kRobust).scheme;
    };
    AutomaticPrecisionSelector selector(PrecisionCriteria::Performance);
    QCOMPARE(scheme_under(selector), Scheme::Int8);
    selector.strategy.priorities[Scheme::Dynamic] = 1.6;
    QCOMPARE(scheme_under(selector), Scheme::Dynamic);
    selector.operation_profiles["MatMul"].recommended_scheme = Scheme::Int8;
    QCOMPARE(scheme_under(selector), Scheme::Int8);
    selector.criteria.max_accuracy_loss = 0.002;
    QCOMPARE(scheme_under(selector), Scheme::Int16);
  }

  void the_front_does_not_depend_on_the_budget_and_runs_from_fp32_to_the_cheapest() {
    const auto front =
        AutomaticPrecisionSelector(PrecisionCriteria::Custom{0, 1}).select(analysis_).front;
    QVERIFY(front.size() >= 4 && std::ranges::is_sorted(front, {}, &PlanPoint::speedup));
    QVERIFY(front.front().schemes.empty() && front.back().speedup == 16);
  }

  void the_runtime_s_times_decide_within_the_budget() {
    const auto report_if = [](Scheme quickest, double quick_ms) {
      const auto script = [=](const Plan& plan) {
        return plan.nodes.contains(kRobust) && plan.nodes.at(kRobust).scheme == quickest ? quick_ms
                                                                                         : 10;
      };
      MeasuredModel analysis(two_heads(), uniform_samples(32),
                             test::timed_by_script("onnxruntime", script));
      return AutomaticPrecisionSelector().select(analysis);
    };
    const PrecisionReport report = report_if(Scheme::Dynamic, 5);
    QCOMPARE(report.chosen.schemes, (std::map<NodeId, Scheme>{{kRobust, Scheme::Dynamic}}));
    QVERIFY(report.finalists.size() >= 3 && report.finalists[0].point.schemes.empty());
    QCOMPARE(report.verdict.speedup, 2.0);
    QVERIFY(mentions(report.verdict.finding, "In ONNX Runtime 1 on a script") &&
            mentions(report.verdict.finding, "5 ms against 10 ms"));
    const PrecisionReport tied = report_if(Scheme::Int8, 9.9);
    QVERIFY(tied.chosen.schemes.empty() && tied.verdict.speedup == 1 &&
            tied.verdict.meets_criteria);
    QVERIFY(mentions(tied.verdict.finding, "stays as it is. The runtime stands in the way"));
    QCOMPARE(verdict_on(tied.nodes.at(kRobust), Scheme::Int8), "no gain end to end");
  }

  void bitops_give_one_plan_at_any_thread_count() {
    MeasuredModel serial(two_heads(), uniform_samples(32), by_bitops(1));
    const AutomaticPrecisionSelector selector;
    QCOMPARE(selector.select(serial).plan, selector.select(analysis_).plan);
    QCOMPARE(selector.select(serial).verdict.loss, selector.select(analysis_).verdict.loss);
  }

  void timing_picks_each_schemes_fastest_kernel() {
    // With a stride and many outputs, direct and im2col are close on every vector path.
    test::TestModel model;
    model.input("x", {1, 16, 8, 8}).weight("w", test::random_tensor({128, 16, 3, 3}, 1));
    model.node("Conv", {"x", "w"}, "y", {{"strides", std::vector<int64_t>{2, 2}}}).output("y");
    const Samples images = test::samples_of(model.graph(), test::random_tensor({12, 16, 8, 8}, 2));
    const auto node = AutomaticPrecisionSelector().analyze_graph(model.graph(), images).at(0);
    for (const Scheme scheme : {Scheme::Fp32, Scheme::Int8}) {
      QVERIFY(std::ranges::count(node.candidates, scheme, &PrecisionCandidate::scheme) > 1);
    }
    const auto chosen = std::ranges::find(node.candidates, true, &PrecisionCandidate::chosen);
    QCOMPARE(chosen->scheme, node.scheme);
    for (const PrecisionCandidate& other : node.candidates) {
      QVERIFY(other.time->median_ms > 0 && !other.verdict.empty());
      // The untouched model's algorithm gives way only to one that is faster beyond noise.
      if (chosen == node.candidates.begin() || other.scheme != node.scheme) continue;
      QVERIFY(other.time->median_ms >= chosen->time->median_ms);
    }
  }

  void with_no_samples_there_is_no_calibrated_scheme_and_no_confidence() {
    const auto node =
        AutomaticPrecisionSelector().analyze_graph(two_heads(), {}, by_bitops()).at(kRobust);
    QVERIFY(std::ranges::none_of(node.candidates, is_calibrated, &PrecisionCandidate::scheme));
    QVERIFY(node.scheme == Scheme::Dynamic && node.confidence == 0 &&
            mentions(node.reasoning, "synthetic"));
  }

  void one_sample_leaves_nothing_to_hold_out() {
    MeasuredModel single(two_heads(), uniform_samples(1), by_bitops());
    const PlanVerdict verdict = int8_selector().select(single).verdict;
    QVERIFY(verdict.held_out_samples == 0 &&
            mentions(verdict.finding, "nothing could be held out"));
  }

  void nan_in_a_sample_or_an_output_is_refused() {
    Samples samples = uniform_samples(4);
    samples.items[2].inputs()[0].values<float>()[5] = NAN;
    ASSAY_VERIFY_REFUSED(MeasuredModel(two_heads(), samples),
                         "sample 2: \"x\" has NaN at element 5");
    const Graph root =
        test::TestModel().input("x", {4, 32}).node("Sqrt", {"x"}, "y").output("y").graph();
    ASSAY_VERIFY_REFUSED(MeasuredModel(root, uniform_samples(4)), "gives NaN in \"y\"");
  }

  void progress_only_advances_and_a_monitor_can_stop_it() {
    std::vector<double> fractions;
    Monitor monitor{[&](const Progress& progress) { fractions.push_back(progress.fraction); }};
    const auto analyse = [&] {
      AutomaticPrecisionSelector().analyze_graph(two_heads(), uniform_samples(8), by_bitops(),
                                                 monitor);
    };
    analyse();
    QVERIFY(fractions.size() > 4 && std::ranges::is_sorted(fractions) && fractions.back() <= 1);
    fractions.clear();
    monitor.should_stop = [&] { return fractions.size() == 3; };
    QCOMPARE(test::message_of<Cancelled>(analyse), "cancelled");
  }
};

ASSAY_SUITE(PrecisionSelectorTest)
#include "precision_selector_test.moc"
