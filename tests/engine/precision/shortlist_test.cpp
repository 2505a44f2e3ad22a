#include "engine/precision/check/shortlist.h"

#include <cmath>
#include <random>

#include "engine/precision/check/check.h"
#include "tests/engine/precision/precision_cases.h"
#include "tests/support/suite.h"

using namespace assay;

namespace {

// Five layers of uneven sizes, with a side branch that has an output of its own.
Graph uneven_network(uint64_t seed) {
  std::mt19937_64 random(seed);
  test::TestModel model;
  model.input("x", {1, 4, 4, 4});
  std::string last = "x";
  int64_t channels = 4;
  for (uint64_t layer = 0; layer < 5; ++layer) {
    const std::string name = fmt::format("layer{}", layer);
    const auto outputs = static_cast<int64_t>(2 + random() % 24);
    const auto side = static_cast<int64_t>(1 + 2 * (random() % 2));
    model.weight(name + "w", test::random_tensor({outputs, channels, side, side}, random()));
    model.node("Conv", {last, name + "w"}, name, {{"auto_pad", std::string("SAME_UPPER")}});
    if (layer == 2) continue;
    last = name + "out";
    model.node(random() % 2 == 0 ? "Relu" : "Identity", {name}, last);
    channels = outputs;
  }
  return model.output(last).output("layer2").graph();
}

MeasuredModel analyse_network(uint64_t seed, const AnalysisOptions& options) {
  const Graph graph = uneven_network(seed);
  return {graph, test::samples_of(graph, test::random_tensor({24, 4, 4, 4}, seed)), options};
}

double bitops_of(const MeasuredModel& analysis, const Selection& selection) {
  double bitops = 0;
  for (size_t layer = 0; layer < selection.size(); ++layer) {
    bitops += static_cast<double>(analysis.evidence().nodes[layer].macs) *
              std::pow(scheme_bits(analysis.evidence().option(selection, layer).form.scheme), 2);
  }
  return bitops;
}

}  // namespace

class ShortlistTest : public QObject {
  Q_OBJECT

 private slots:
  void the_search_s_choice_costs_at_most_5_percent_more_than_the_best_of_all() {
    int mixed_plans = 0;
    for (uint64_t seed = 1; seed <= 6; ++seed) {
      MeasuredModel analysis = analyse_network(seed, test::by_bitops(1));
      for (const double budget : {0.002, 0.008, 0.012, 0.018}) {
        const PrecisionRules rules{.criteria = {budget}};
        Shortlist search(analysis.evidence(), rules, analysis);
        std::vector<CandidatePlan> candidates = search.candidates({}, {});
        const Selection chosen = candidates.at(1).selection;
        const CandidatePlan& winner =
            candidates[run_race(candidates, analysis.evidence(), rules, analysis, {})];
        QVERIFY(analysis.held_out_loss(winner.selection, {}).loss.upper_bound <= budget);
        mixed_plans += std::ranges::count(chosen, chosen[0]) < 5 ? 1 : 0;
        for (size_t code = 0; code < 1024; ++code) {
          Selection other(5);
          for (size_t layer = 0; layer < 5; ++layer) other[layer] = code >> 2 * layer & 3;
          if (1.05 * bitops_of(analysis, other) >= bitops_of(analysis, chosen)) continue;
          QVERIFY2(!search.is_within(other, {}) ||
                       analysis.held_out_loss(other, {}).loss.upper_bound > budget,
                   fmt::format("seed {}, budget {}: {} against {}", seed, budget,
                               bitops_of(analysis, chosen), bitops_of(analysis, other))
                       .c_str());
        }
      }
    }
    QVERIFY(mixed_plans > 12);
  }

  void rerunning_only_what_is_downstream_gives_the_whole_model_s_loss() {
    MeasuredModel analysis = analyse_network(1, test::by_bitops());
    for (size_t layer = 0; layer < 5; ++layer) {
      for (const Scheme scheme : {Scheme::Int8, Scheme::Int16, Scheme::Dynamic}) {
        Selection alone(5);
        alone[layer] = *analysis.evidence().nodes[layer].find(scheme);
        const double whole = analysis.search_loss(alone, true, {}).loss.value;
        QVERIFY(std::abs(analysis.evidence().option(alone, layer).loss.loss.value / whole - 1) <
                1e-6);
      }
    }
  }

  void an_output_s_own_budget_binds_only_the_layers_before_it() {
    MeasuredModel analysis = analyse_network(2, test::by_bitops());
    AutomaticPrecisionSelector selector(PrecisionCriteria::Custom{0.2, 1});
    selector.output_budgets["layer2"] = 0;
    const PrecisionReport report = selector.select(analysis);
    QCOMPARE(report.chosen.int8_nodes,
             (std::vector{analysis.evidence().nodes[3].id, analysis.evidence().nodes[4].id}));
    QVERIFY(report.verdict.meets_criteria && report.verdict.outputs.at(0).loss > 0);
    QVERIFY(report.verdict.outputs.at(1).loss == 0 && report.verdict.outputs[1].budget == 0);
    selector.output_budgets["absent"] = 1;
    ASSAY_VERIFY_REFUSED(selector.select(analysis), "no such output");
  }

  void an_edge_joins_a_layer_with_those_that_read_it() {
    test::TestModel model;
    model.input("x", {1, 4, 4, 4}).weight("w", test::random_tensor({4, 4, 1, 1}, 1));
    model.node("Conv", {"x", "w"}, "a").node("Conv", {"a", "w"}, "b").node("Conv", {"a", "w"}, "c");
    const Graph graph =
        model.node("Conv", {"b", "w"}, "d").output("b").output("c").output("d").graph();
    const MeasuredModel analysis(graph,
                                 test::samples_of(graph, test::random_tensor({4, 4, 4, 4}, 1)));
    const std::vector<EdgeEvidence>& edges = analysis.evidence().edges;
    QCOMPARE(edges.size(), 2U);
    QVERIFY(edges[0].writer == 0 && edges[0].readers == (std::vector<size_t>{1, 2}));
    // The second is an output too, and so is dequantised in any plan.
    QVERIFY(edges[1].writer == 1 && edges[1].readers == std::vector<size_t>{3} &&
            edges[1].dequantize_cost == 0);
  }

  void the_same_seed_gives_the_same_weights_at_any_thread_count() {
    MeasuredModel serial = analyse_network(3, test::by_bitops(1));
    MeasuredModel parallel = analyse_network(3, test::by_bitops(5));
    const AutomaticPrecisionSelector selector(PrecisionCriteria::Accuracy);
    QCOMPARE(selector.select(serial).plan, selector.select(parallel).plan);
  }
};

ASSAY_SUITE(ShortlistTest)
#include "shortlist_test.moc"
