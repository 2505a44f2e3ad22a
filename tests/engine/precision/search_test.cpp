// The search and the race under time cost, on Evidence that is written by hand.

#include <cmath>
#include <random>

#include "engine/precision/check/check.h"
#include "engine/precision/check/shortlist.h"
#include "engine/precision/check/within_size.h"
#include "engine/precision/evidence/measurement.h"
#include "engine/precision/explain/decision_log.h"
#include "tests/support/suite.h"

using namespace assay;

namespace {

MeasuredLoss exact_loss(double loss) {
  const LossEstimate part{loss, loss, loss};
  return {part, {part}, {loss * loss}};
}

Option timed_option(Form form, double ms, double loss = 0) {
  return {.form = form, .time = Timing{ms, 0}, .loss = exact_loss(loss)};
}

struct Link {
  double fp32_ms;
  double int8_ms;
  double loss;
  bool is_layer = true;
};

// Each conversion between two nodes takes `border_ms`.
Evidence chain_of(const std::vector<Link>& links, double border_ms) {
  Evidence evidence{.outputs = {{"y", {0}}}, .search_samples = 100};
  for (const Link& link : links) {
    const size_t index = evidence.nodes.size();
    evidence.nodes.push_back(
        {static_cast<NodeId>(index),
         fmt::format("n{}", index),
         link.is_layer ? "Conv" : "Add",
         link.is_layer ? 1 : 0,
         {timed_option({}, link.fp32_ms), timed_option({Scheme::Int8}, link.int8_ms, link.loss)},
         link.is_layer});
    if (index > 0) evidence.edges.push_back({index - 1, {index}, border_ms, border_ms});
  }
  return evidence;
}

// Layers of random sizes, each of which may also take a quarter or an eighth of its bytes.
Evidence sized_layers(size_t count, std::mt19937_64& random) {
  Evidence evidence{.outputs = {{"y", {0}}}, .search_samples = 100};
  for (size_t index = 0; index < count; ++index) {
    const auto bytes = static_cast<double>(8 * (100 + random() % 900));
    const double loss = 1e-3 * static_cast<double>(1 + random() % 30);
    const auto sized = [&](Scheme scheme, double share, double own) {
      return Option{
          .form = {scheme}, .loss = exact_loss(own), .file_bytes = share * bytes, .is_sized = true};
    };
    evidence.nodes.push_back({static_cast<NodeId>(index),
                              fmt::format("n{}", index),
                              "MatMul",
                              1,
                              {sized(Scheme::Fp32, 1, 0), sized(Scheme::W8, 0.25, loss / 16),
                               sized(Scheme::W4, 0.125, loss)}});
  }
  return evidence;
}

PlanModel default_model(const Evidence& evidence) {
  return {evidence, permissions(evidence, {}), LossBudget(evidence, {}), {}};
}

Selection proposal(const Evidence& evidence, const PrecisionRules& rules = {}) {
  return PlanModel(evidence, permissions(evidence, rules), LossBudget(evidence, rules),
                   rules.strategy)
      .propose(1, 1);
}

// Everything is as the Evidence predicts, except where a test says otherwise.
struct ScriptedTester : PlanTester {
  explicit ScriptedTester(const Evidence& known) : evidence(known) {}

  MeasuredLoss search_loss(const Selection& plan, bool /*is_thorough*/,
                           const Monitor& /*monitor*/) override {
    return exact_loss(std::sqrt(evidence.errors(plan).at(0)) * (plan == lucky ? 0.4 : 1));
  }
  MeasuredLoss held_out_loss(const Selection& plan, const Monitor& monitor) override {
    tested.push_back(plan);
    if (plan == refused) throw PlanRefused("no such kernel");
    MeasuredLoss loss = search_loss(plan, true, monitor);
    // The bound decides, and not the loss.
    loss.parts[0].upper_bound *= held_out_factor;
    if (plan == failing) loss.parts[0].upper_bound = 1;
    return loss;
  }
  int64_t bytes(const Selection& plan) override { return plan == larger ? 2 : 1; }
  bool is_timed() const override { return true; }
  bool is_slow_to_load() const override { return loads_slowly; }
  std::vector<Speed> time(std::span<const Selection> plans, Round /*round*/,
                          const Monitor& /*monitor*/) override {
    std::vector<Speed> speeds;
    for (const Selection& plan : plans) {
      const double predicted = evidence.cost(evidence.untouched()) / evidence.cost(plan);
      speeds.push_back({.speedup = speedups.contains(plan) ? speedups[plan] : predicted,
                        .noise = plan == evidence.untouched() ? 0 : noise});
    }
    return speeds;
  }

  const Evidence& evidence;
  std::map<Selection, double> speedups;
  double noise = 0;
  double held_out_factor = 1;
  bool loads_slowly = false;
  Selection failing, refused, larger, lucky;
  std::vector<Selection> tested;
};

struct LargerFiles : ScriptedTester {
  using ScriptedTester::ScriptedTester;
  int64_t bytes(const Selection& plan) override { return std::llround(1.2 * evidence.cost(plan)); }

  Selection chosen_within(int64_t most) {
    std::vector<CandidatePlan> plans;
    const size_t chosen =
        choose_within_size(plans, most, evidence, default_model(evidence), *this, {});
    return plans.at(chosen).selection;
  }
};

// Three layers that each save a quarter of the time, and lose more and more.
struct SmallRace {
  PlanOutcome outcome_of(const Selection& plan) const {
    return std::ranges::find(candidates, plan, &CandidatePlan::selection)->outcome;
  }

  Selection winner() {
    candidates.clear();
    tester.tested.clear();
    for (const Selection& plan : {evidence.untouched(), all, one, two}) {
      candidates.push_back({"", plan, evidence.cost(plan), tester.search_loss(plan, true, {})});
    }
    return candidates[run_race(candidates, evidence, rules, tester, {})].selection;
  }

  // Why the last layer is not in int8.
  std::string last_verdict() {
    const Selection plan = winner();
    DecisionLog log{permissions(evidence, rules), candidates};
    log.chosen =
        std::ranges::find(candidates, plan, &CandidatePlan::selection) - candidates.begin();
    const PlanModel model(evidence, log.allowed, LossBudget(evidence, rules), rules.strategy);
    for (size_t node = 0; node < plan.size(); ++node)
      log.objections.push_back(
          {model.objection_to(plan, node, 0), model.objection_to(plan, node, 1)});
    return explain_nodes({}, evidence, log, {}).at(2).candidates.at(1).verdict;
  }

  const Selection one{1, 0, 0}, two{1, 1, 0}, all{1, 1, 1};
  const Evidence evidence = chain_of({{4, 1, 0.002}, {4, 1, 0.004}, {4, 1, 0.008}}, 0);
  PrecisionRules rules{.is_exported = true};
  ScriptedTester tester{evidence};
  std::vector<CandidatePlan> candidates;
};

}  // namespace

class SearchTest : public QObject {
  Q_OBJECT

 private slots:
  void a_region_is_taken_where_no_single_layer_would_gain() {
    // The ends would ruin the output. Each layer between saves 1, and a border costs 1.2.
    const Link end{2, 1, 0.5};
    const Link inner{2, 1, 0.001};
    QCOMPARE(proposal(chain_of({end, inner, inner, end}, 1.2)), (Selection{0, 0, 0, 0}));
    QCOMPARE(proposal(chain_of({end, inner, inner, inner, end}, 1.2)), (Selection{0, 1, 1, 1, 0}));
  }

  void where_few_plans_can_be_tested_one_is_far_within_the_budget() {
    SmallRace race;
    race.tester.loads_slowly = true;
    QCOMPARE(race.winner(), race.all);
    QCOMPARE(race.outcome_of(race.one), PlanOutcome::Untried);
    // It has under half of the budget, and fails all the same.
    race.tester.failing = race.all;
    QCOMPARE(race.winner(), race.two);
  }

  void a_slower_node_joins_to_spare_conversions_and_only_then() {
    const Link layer{4, 1, 0.001};
    const Link add{0, 0.5, 0.001, false};
    QCOMPARE(proposal(chain_of({layer, add, layer}, 1)), (Selection{1, 1, 1}));
    QCOMPARE(proposal(chain_of({layer, add, layer}, 0.1)), (Selection{1, 0, 1}));
  }

  void a_tight_budget_keeps_one_region_rather_than_the_best_scattered_layers() {
    const Link better{3, 0.9, 0.011};
    const Link good{3, 1, 0.011};
    const Selection plan = proposal(chain_of({better, good, better, good, better}, 0.8));
    QVERIFY(plan == (Selection{1, 1, 1, 0, 0}) || plan == (Selection{0, 0, 1, 1, 1}));
  }

  void the_budget_decides_between_quick_narrow_weights_and_exact_wide_ones() {
    Evidence evidence = chain_of({{10, 6, 0.005}}, 0);
    evidence.nodes[0].options.push_back(timed_option({Scheme::Int8, 7}, 3, 0.012));
    QCOMPARE(proposal(evidence), Selection{2});
    QCOMPARE(proposal(evidence, {.criteria = {0.01}}), Selection{1});
    QCOMPARE(proposal(evidence, {.criteria = {0.001}}), Selection{0});
  }

  void a_rounding_that_neighbours_share_is_counted_once() {
    Evidence evidence = chain_of({{2, 1, 0.015}, {3, 1, 0.015}}, 0);
    QCOMPARE(proposal(evidence), (Selection{0, 1}));
    evidence.roundings.push_back({{0, 1}, {0.01 * 0.01}});
    QCOMPARE(proposal(evidence), (Selection{1, 1}));
  }

  void layers_that_share_weights_change_together_unless_pinned() {
    Evidence evidence = chain_of({{4, 1, 0.001}, {1, 2, 0.001}}, 0);
    QCOMPARE(proposal(evidence), (Selection{1, 0}));
    for (NodeEvidence& node : evidence.nodes) node.shares_weights_with = 0;
    QCOMPARE(proposal(evidence), (Selection{1, 1}));
    QCOMPARE(proposal(evidence, {.pins = {{"n0", Scheme::Int8}, {"n1", Scheme::Fp32}}}),
             (Selection{1, 0}));
  }

  void on_random_graphs_it_is_exact_with_no_budget_and_near_the_best_with_one() {
    std::mt19937_64 random(1);
    const auto between = [&](double low, double high) {
      return low + (high - low) * static_cast<double>(random() % 1000) / 1000;
    };
    constexpr size_t kNodes = 10;
    constexpr int kCases = 200;
    double excess = 0;
    for (int round = 0; round < kCases; ++round) {
      std::vector<Link> links(kNodes);
      for (Link& link : links) link = {between(1, 3), between(0.3, 2), between(0.001, 0.012)};
      Evidence evidence = chain_of(links, between(0, 1));
      for (EdgeEvidence& edge : evidence.edges) {
        if (const size_t skip = edge.writer + 2 + random() % 6; skip < kNodes)
          edge.readers.push_back(skip);
      }
      for (const double budget : {1.0, 0.02}) {
        double least = std::numeric_limits<double>::infinity();
        for (size_t code = 0; code < 1 << kNodes; ++code) {
          Selection plan(kNodes);
          for (size_t node = 0; node < kNodes; ++node) plan[node] = code >> node & 1;
          if (evidence.errors(plan)[0] <= budget * budget)
            least = std::min(least, evidence.cost(plan));
        }
        const Selection plan =
            proposal(evidence, {.criteria = {budget}, .strategy = {.accuracy_weight = 0}});
        QVERIFY(evidence.errors(plan)[0] <= budget * budget * (1 + 1e-9));
        QVERIFY2(evidence.cost(plan) < least * (budget == 1 ? 1 + 1e-9 : 1.1),
                 fmt::format("case {}, budget {}: {} against {}", round, budget,
                             evidence.cost(plan), least)
                     .c_str());
        excess += evidence.cost(plan) / least - 1;
      }
    }
    QVERIFY2(excess / kCases < 0.005, qPrintable(QString::number(excess / kCases)));
  }

  void the_race_finds_a_uniform_plan_that_the_nodes_times_undersold() {
    const Evidence evidence = chain_of({{4, 4.2, 0.001}, {4, 4.2, 0.001}}, 1);
    ScriptedTester tester(evidence);
    tester.speedups[{1, 1}] = 1.5;
    std::vector<CandidatePlan> candidates =
        Shortlist(evidence, {}, tester).candidates(front_plans(evidence, {}), {});
    QCOMPARE(candidates[run_race(candidates, evidence, {}, tester, {})].name, "all int8");
  }

  void the_original_wins_unless_it_is_beaten_beyond_noise() {
    SmallRace race;
    QCOMPARE(race.winner(), race.all);
    race.tester.speedups = {{race.one, 0.5}, {race.two, 1.02}, {race.all, 0.9}};
    QCOMPARE(race.winner(), race.evidence.untouched());
    race.tester.speedups[race.two] = 1.1;
    QCOMPARE(race.winner(), race.two);
    race.tester.noise = 0.06;
    QCOMPARE(race.winner(), race.evidence.untouched());
    QCOMPARE(race.outcome_of(race.two), PlanOutcome::NoFaster);
  }

  void among_plans_of_equal_speed_the_one_that_loses_least_wins() {
    SmallRace race;
    race.tester.speedups = {{race.one, 1.2}, {race.two, 2}, {race.all, 2.05}};
    race.tester.noise = 0.05;
    QCOMPARE(race.winner(), race.two);
    QCOMPARE(race.outcome_of(race.all), PlanOutcome::NoBetter);
  }

  void held_out_tests_go_from_the_safest_plan_and_stop_at_the_first_failure() {
    SmallRace race;
    race.rules.criteria.max_accuracy_loss = 0.012;
    race.tester.failing = race.two;
    QCOMPARE(race.winner(), race.one);
    QCOMPARE(race.tester.tested, (std::vector{race.evidence.untouched(), race.one, race.two}));
    QVERIFY(race.outcome_of(race.two) == PlanOutcome::FailedHeldOut &&
            race.outcome_of(race.all) == PlanOutcome::Untested);
  }

  void after_a_failure_only_half_the_budget_may_be_taken() {
    SmallRace race;
    race.rules.criteria.max_accuracy_loss = 0.012;
    race.tester.failing = race.one;
    // `two` has 37% of the budget, and `all` 76%.
    QCOMPARE(race.winner(), race.two);
    QCOMPARE(race.outcome_of(race.all), PlanOutcome::Untested);
    race.tester.held_out_factor = 1.5;
    QCOMPARE(race.winner(), race.evidence.untouched());
  }

  void a_plan_that_was_lucky_on_the_search_samples_does_not_go_first() {
    SmallRace race;
    race.tester.failing = race.all;
    race.tester.lucky = race.all;  // It then seems to lose 0.37%, and `two` 0.45%.
    QCOMPARE(race.winner(), race.two);
  }

  void a_wide_range_is_tested_before_a_plan_that_has_none_and_loses_more() {
    Evidence evidence = chain_of({{4, 2, 0.001}}, 0);
    evidence.nodes[0].options[1].form = {Scheme::Int16};
    evidence.nodes[0].options.push_back(timed_option({Scheme::Dynamic}, 1, 0.012));
    ScriptedTester tester(evidence);
    tester.failing = {2};
    std::vector<CandidatePlan> candidates;
    for (const size_t option : {0, 2, 1}) {
      const Selection plan{option};
      candidates.push_back({"", plan, evidence.cost(plan), tester.search_loss(plan, true, {})});
    }
    QCOMPARE(candidates[run_race(candidates, evidence, {}, tester, {})].selection, Selection{1});
  }

  void a_plan_that_is_refused_or_larger_is_out_and_stops_no_other() {
    SmallRace race;
    race.tester.refused = race.one;
    race.tester.larger = race.all;
    QCOMPARE(race.winner(), race.two);
    QVERIFY(race.outcome_of(race.one) == PlanOutcome::Refused &&
            race.outcome_of(race.all) == PlanOutcome::Larger);
  }

  void a_node_s_confidence_is_the_chance_that_other_timings_would_agree() {
    const auto confidence_at = [](double speedup) {
      SmallRace race;
      race.tester.speedups = {{race.one, speedup}, {race.two, 0.5}, {race.all, 0.5}};
      race.tester.noise = 0.1;
      race.winner();
      return confidences(race.evidence, {}, race.candidates, 1, 2, {});
    };
    // A plan must lead by two standard errors, so this one wins unless it falls by one: Φ(1).
    QVERIFY(std::abs(confidence_at(1.3)[0] - 0.84) < 0.1);
    QVERIFY(std::abs(confidence_at(1.199)[0] - 0.5) < 0.15);
    QCOMPARE(confidence_at(3), (std::vector{1.0, 1.0, 1.0}));
  }

  void expected_clipping_takes_room_in_the_budget() {
    Evidence evidence = chain_of({{2, 1, 0.015}}, 0);
    QCOMPARE(proposal(evidence), Selection{1});
    evidence.nodes[0].options[1].clipping = 1;
    QCOMPARE(proposal(evidence), Selection{0});
  }

  void if_the_runtime_refuses_a_region_its_layers_are_timed_alone() {
    Evidence evidence = chain_of({{0, 0, 0}, {0, 0, 0, false}, {0, 0, 0}}, 0);
    for (NodeEvidence& node : evidence.nodes) {
      for (Option& option : node.options) option.time.reset();
    }
    const auto timer = [](std::span<const Selection> plans, const TimingEffort& /*effort*/) {
      std::vector<Speed> speeds;
      for (const Selection& plan : plans) {
        Speed& speed = speeds.emplace_back(
            Speed{.original = {8, 0}, .refusal = plan[1] == 1 ? "no QLinearAdd" : ""});
        for (const NodeId layer : {0, 2})
          speed.kernels.push_back({"Conv", {layer}, false, {plan[layer] == 1 ? 1.0 : 4.0}});
      }
      return speeds;
    };
    const std::vector<QuantizedEdge> edges{{0, {1}}, {1, {2}}};
    measure_costs(evidence, edges, {{0, 0}, {1, 1}, {2, 2}}, timer, {});
    QCOMPARE(proposal(evidence), (Selection{1, 0, 1}));
    QCOMPARE(evidence.cost({1, 0, 1}), 2.0);
    QVERIFY(evidence.refusals.at(0).ends_with("no QLinearAdd"));
  }

  void within_a_size_the_search_loses_little_more_than_the_best_of_all_plans() {
    constexpr size_t kLayers = 6;
    std::mt19937_64 random(1);
    double regret = 0;
    for (int round = 0; round < 20; ++round) {
      const Evidence evidence = sized_layers(kLayers, random);
      const double most = (0.14 + 0.01 * round) * evidence.cost(evidence.untouched());
      double least = HUGE_VAL;
      for (size_t number = 0; number < 729; ++number) {
        Selection plan;
        for (size_t rest = number; plan.size() < kLayers; rest /= 3) plan.push_back(rest % 3);
        if (evidence.cost(plan) <= most) least = std::min(least, evidence.errors(plan)[0]);
      }
      const Selection found = default_model(evidence).propose_within(most);
      QVERIFY(evidence.cost(found) <= most);
      regret += std::sqrt(evidence.errors(found)[0] / least) / 20;
    }
    QVERIFY2(regret < 1.05, qPrintable(QString::number(regret)));
  }

  void a_size_is_kept_by_the_real_file_and_not_by_its_estimate() {
    std::mt19937_64 random(2);
    const Evidence evidence = sized_layers(12, random);
    LargerFiles tester(evidence);
    const int64_t most = tester.bytes(evidence.untouched()) / 5;
    const int64_t bytes = tester.bytes(tester.chosen_within(most));
    QVERIFY(bytes <= most && bytes > most * 9 / 10);
    QCOMPARE(tester.tested.size(), 1U);
    QCOMPARE(tester.chosen_within(1), Selection(12, 2));
  }

  void the_budget_is_blamed_only_where_it_binds() {
    SmallRace race;
    race.tester.speedups[race.all] = 1.5;
    QCOMPARE(race.last_verdict(), "not in the best plan");
    race.rules.criteria.max_accuracy_loss = 0.0085;
    QCOMPARE(race.last_verdict(), "no room in the budget");
  }

  void each_kernel_s_time_goes_to_the_node_that_it_is_for() {
    const Evidence evidence = chain_of({{0, 0, 0}, {0, 0, 0, false}, {0, 0, 0}}, 0);
    // Node 7 was folded into the first layer, and 9 has no choice.
    const std::map<NodeId, size_t> hosts{{0, 0}, {7, 0}, {1, 1}, {2, 2}};
    const std::vector<KernelProfile> kernels{{"Reorder", {}, true, {1.5}},
                                             {"Conv", {1, 7}, false, {10.5}},
                                             {"Reorder", {}, true, {2.5}},
                                             {"Softmax", {9}, false, {4.5}},
                                             {"Attention", {}, false, {20.5}}};
    const NodeTimes times = attribute_kernels(evidence, hosts, kernels, 0.5);
    QCOMPARE(times.kernels[0], "Conv");
    QCOMPARE(times.nodes[0].median_ms, 13.0);
    QCOMPARE(times.nodes[1].median_ms, 0.0);
    QCOMPARE(times.nodes[2].median_ms, 20.0);
    QCOMPARE(times.rest.median_ms, 4.0);
  }
};

ASSAY_SUITE(SearchTest)
#include "search_test.moc"
