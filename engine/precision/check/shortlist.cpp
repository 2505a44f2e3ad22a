#include "engine/precision/check/shortlist.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

constexpr int kBisections = 9;
constexpr int kMostStepsDown = 8;
constexpr int kMostNeighbours = 24;
// Counts of operations and not times, so that the result does not depend on the machine.
constexpr double kNeighbourMacs = 2e11;
constexpr double kFrontMacs = 3e11;
constexpr double kExhaustiveMacs = 1e11;
constexpr int kMostExhaustivePlans = 512;
constexpr size_t kMostListedPlans = 1 << 16;
// No other node's rounding cancels one that alone loses this many budgets.
constexpr double kHopelessAlone = 2;
// The front starts at this share of the default budget, or of the cheapest plan's loss if less.
constexpr double kFrontLossSpan = 1.0 / 16;
// A timed plan takes far longer to place than one whose bitops are counted.
constexpr int kMostTimedBudgets = 8;
constexpr int kMostCountedBudgets = 20;
constexpr int kSlowBudgets = 3;
constexpr size_t kSlowUniformPlans = 2;
// A uniform plan that is predicted to cost this much more than the original, or than another
// such plan, is not worth timing.
constexpr double kHopelessCost = 1.25;
// A few samples settle a plan whose loss is this much of the budget.
constexpr double kClearlyOver = 1.1;
// Shares of the first choice's squared loss, for plans to take its place should it fail.
constexpr std::array kSteppedBackRisks{0.7, 0.25, 0.9, 0.5};
constexpr size_t kTimedStepsBack = 2;  // The first so many, since each must be loaded and timed.

// A plan whose bound takes this share of the budget is not worth bettering, if each try is slow.
constexpr double kFullEnough = 0.95;

// Guesses the risk at which a plan's bound just fits, from the plans nearest to that on either
// side.
class EdgeFinder {
 public:
  explicit EdgeFinder(LossMetric metric) : usual_power_(is_relative_error(metric) ? 0.5 : 1) {}

  void add(double risk, double share) {
    if (!std::isnormal(risk) || !std::isnormal(share)) return;
    std::optional<Point>& side = share <= 1 ? within_ : over_;
    const Point point{std::log(risk), std::log(share)};
    if (!side || std::abs(point.share) < std::abs(side->share)) side = point;
  }

  // 0 with nothing to go by.
  double guess() const {
    if (!within_ && !over_) return 0;
    const bool is_over_nearer = !within_ || (over_ && over_->share < -within_->share);
    const Point& nearer = is_over_nearer ? *over_ : *within_;
    double power = usual_power_;
    if (within_ && over_ && over_->risk > within_->risk) {
      power = std::clamp((over_->share - within_->share) / (over_->risk - within_->risk), power / 2,
                         2 * power);
    }
    return std::exp(nearer.risk + (std::log((1 + kFullEnough) / 2) - nearer.share) / power);
  }

 private:
  struct Point {
    double risk;  // Both are logarithms.
    double share;
  };

  double usual_power_;
  std::optional<Point> within_;
  std::optional<Point> over_;
};

// How many plans can be measured for so many MACs, within bounds.
int affordable(const Evidence& evidence, double macs, int fewest, int most) {
  const double each =
      evidence.macs() * static_cast<double>(std::max<size_t>(evidence.search_samples, 1));
  return static_cast<int>(std::clamp<double>(macs / each, fewest, most));
}

void add_candidate(std::vector<CandidatePlan>& candidates, std::string name, Selection selection) {
  if (std::ranges::count(candidates, selection, &CandidatePlan::selection) > 0) return;
  candidates.push_back({std::move(name), std::move(selection)});
}

std::string count_layers(const Evidence& evidence, const Selection& plan) {
  int layers = 0;
  int quantized = 0;
  for (size_t node = 0; node < plan.size(); ++node) {
    if (!evidence.nodes[node].is_layer) continue;
    ++layers;
    if (is_quantized(evidence.option(plan, node).form.scheme)) ++quantized;
  }
  return fmt::format("{} of {} layers", quantized, layers);
}

// A scheme that only a model's last layer has makes no uniform plan.
bool quantizes_most(const Evidence& evidence, const Selection& plan) {
  int64_t balance = 0;
  for (size_t node = 0; node < plan.size(); ++node) {
    if (!evidence.nodes[node].obstacle.empty()) continue;
    balance += evidence.nodes[node].macs *
               (is_quantized(evidence.option(plan, node).form.scheme) ? 1 : -1);
  }
  return balance >= 0;
}

// Those that may be quick, or else the one that comes nearest, to show how near that is.
void add_uniform_plans(std::vector<CandidatePlan>& candidates, const Evidence& evidence,
                       const std::vector<Permission>& allowed, const Selection& safest,
                       size_t most) {
  std::vector<CandidatePlan> plans;
  for (auto& [option, selection, nodes] : uniform_plans(evidence)) {
    if (!is_quantized(option.form.scheme) || !option.form.has_kernel ||
        !quantizes_most(evidence, selection))
      continue;
    for (size_t node = 0; node < selection.size(); ++node) {
      selection[node] = evidence.nodes[node].best_like(selection[node]);
      if (!allowed[node].priorities.contains(selection[node])) selection[node] = safest[node];
    }
    const auto layer =
        std::ranges::find_if(nodes, [&](size_t node) { return evidence.nodes[node].is_layer; });
    if (selection != safest)
      add_candidate(plans, "all " + describe_form(evidence.nodes[*layer], option.form), selection);
  }
  std::ranges::stable_sort(
      plans, {}, [&](const CandidatePlan& plan) { return evidence.cost(plan.selection); });
  for (const CandidatePlan& plan : std::span(plans).first(std::min(most, plans.size()))) {
    const double least = std::min(evidence.cost(safest), evidence.cost(plans[0].selection));
    if (&plan != plans.data() && evidence.cost(plan.selection) > kHopelessCost * least) break;
    add_candidate(candidates, plan.name, plan.selection);
  }
}

// Every plan that is allowed, or none if they are too many to list.
std::vector<Selection> all_selections(const std::vector<Permission>& allowed) {
  std::vector<Selection> selections(1);
  for (const Permission& permission : allowed) {
    if (selections.size() * permission.priorities.size() > kMostListedPlans) return {};
    std::vector<Selection> longer;
    for (const Selection& start : selections) {
      for (const auto& [option, priority] : permission.priorities)
        longer.emplace_back(start).push_back(option);
    }
    selections = std::move(longer);
  }
  return selections;
}

}  // namespace

std::vector<CandidatePlan> front_plans(const Evidence& evidence, PrecisionRules rules,
                                       bool is_slow_to_load) {
  rules.criteria = {};
  rules.output_budgets.clear();
  const std::vector<Permission> allowed = permissions(evidence, rules);
  const PlanModel model(evidence, allowed, LossBudget(evidence, rules), rules.strategy);
  std::vector<CandidatePlan> candidates;
  if (!evidence.quantizes_any(model.safest()))
    add_candidate(candidates, "original", evidence.untouched());
  add_candidate(candidates, "least loss", model.safest());
  if (evidence.has_times() && rules.strategy.performance_weight > 0)
    add_uniform_plans(candidates, evidence, allowed, model.safest(),
                      is_slow_to_load ? kSlowUniformPlans : SIZE_MAX);
  // Room for rounding, so that the last budget admits the cheapest plan.
  const double high = model.risk(model.cheapest()) * (1 + 1e-6);
  const double low =
      std::max(model.least_risk(), std::min(high, 1.0) * std::pow(kFrontLossSpan, 2));
  const int most_steps =
      evidence.has_times() || evidence.is_sized() ? kMostTimedBudgets : kMostCountedBudgets;
  const int steps =
      is_slow_to_load ? kSlowBudgets : affordable(evidence, kFrontMacs, 4, most_steps);
  for (int step = 0; step <= steps && high > 0; ++step) {
    const double limit = low * std::pow(high / low, static_cast<double>(step) / steps);
    const Selection plan = model.propose(limit, limit);
    add_candidate(candidates, count_layers(evidence, plan), plan);
  }
  return candidates;
}

Shortlist::Shortlist(const Evidence& evidence, const PrecisionRules& rules, PlanTester& tester)
    : evidence_(evidence),
      strategy_(rules.strategy),
      tester_(tester),
      allowed_(permissions(evidence, rules)),
      budget_(evidence, rules),
      model_(evidence, allowed_, budget_, strategy_) {}

MeasuredLoss Shortlist::loss_of(const Selection& plan, const Monitor& monitor) {
  MeasuredLoss loss = tester_.search_loss(plan, false, monitor);
  // One changed answer in a few says too little.
  const bool is_over = !counts_answers(evidence_.metric) &&
                       evidence_.metric != LossMetric::Custom &&
                       budget_.share_spent(loss) > kClearlyOver;
  return is_over || budget_.share_at_risk(loss) < kClearlyWithin
             ? loss
             : tester_.search_loss(plan, true, monitor);
}

bool Shortlist::is_within(const Selection& plan, const Monitor& monitor) {
  if (!evidence_.quantizes_any(plan)) return true;
  return !budget_.is_zero() && budget_.share_at_risk(loss_of(plan, monitor)) <= 1;
}

Selection Shortlist::cheapest_within(const PlanModel& model, const Effort& effort,
                                     const Monitor& monitor) {
  const int most_neighbours = effort.most_neighbours;
  Selection best = model.safest();
  if (budget_.is_zero()) return best;
  int step = 0;
  double best_share = 0;
  EdgeFinder edge(evidence_.metric);
  for (const CandidatePlan& plan : effort.known)
    edge.add(model.risk(plan.selection), budget_.share_at_risk(plan.search_loss));
  const auto consider = [&](const Selection& selection) {
    monitor.report("Searching for the cheapest plan",
                   step++ / (1.0 + kBisections + most_neighbours));
    const double share = budget_.share_at_risk(loss_of(selection, monitor));
    edge.add(model.risk(selection), share);
    if (!is_within(selection, monitor)) return false;
    if (model.cost(selection) < model.cost(best)) {
      best = selection;
      best_share = share;
    }
    return true;
  };
  double low = model.least_risk();
  double high = std::max(model.risk(model.cheapest()), low) * (1 + 1e-6);
  if (consider(model.propose(high))) return best;
  // A bound also depends on how a plan's errors are spread, so where plans are cheap to measure it
  // pays to look closely at the edge.
  const double close_enough = effort.is_cheap_to_measure ? 1.02 : 1.1;
  const auto is_full = [&] { return !effort.is_cheap_to_measure && best_share >= kFullEnough; };
  // Counts of answers move in steps, which no line joins.
  const bool interpolates = !effort.is_cheap_to_measure && !counts_answers(evidence_.metric) &&
                            evidence_.metric != LossMetric::Custom;
  // Predictions of a relative error are near enough to start from.
  double guess = is_relative_error(evidence_.metric) ? 1 : 0;
  for (int i = 0; i < kBisections && high > close_enough * low && !is_full(); ++i) {
    if (interpolates) guess = edge.guess();
    const double limit = guess > low && guess < high ? guess : std::sqrt(low * high);
    const bool fits = consider(model.propose(limit));
    (fits ? low : high) = limit;
    if (guess > 0) guess = fits ? 3 * limit : limit / 3;
  }
  // A plan that just fails may fit once it gives up its least gains, which bisection steps over.
  double ceiling = high;
  for (int i = 0; i < kMostStepsDown && effort.is_cheap_to_measure; ++i) {
    const Selection plan = model.propose(ceiling);
    if (model.cost(plan) >= model.cost(best) || consider(plan)) break;
    ceiling = model.risk(plan) * (1 - 1e-6);
  }
  // Losses add up only roughly, so some of the trades left out may still fit.
  constexpr double kHopelessRisk = 3;
  for (int tried = 0; tried < most_neighbours && !is_full();) {
    std::vector<Selection> plans = model.neighbours(best, high);
    std::erase_if(plans,
                  [&](const Selection& plan) { return model.risk(plan) > kHopelessRisk * high; });
    const auto fits = [&](const Selection& plan) {
      return tried++ < most_neighbours && consider(plan);
    };
    if (std::ranges::none_of(plans, fits)) break;
  }
  return best;
}

PlanModel Shortlist::narrowed(
    const std::function<bool(const NodeEvidence&, const Form&)>& wanted) const {
  std::vector<Permission> fewer = allowed_;
  for (size_t index = 0; index < fewer.size(); ++index) {
    const NodeEvidence& node = evidence_.nodes[index];
    std::erase_if(fewer[index].priorities, [&](const auto& entry) {
      const Form& form = node.options[entry.first].form;
      return is_quantized(form.scheme) && !wanted(node, form);
    });
    if (fewer[index].priorities.empty()) fewer[index] = allowed_[index];
  }
  return {evidence_, std::move(fewer), budget_, strategy_};
}

std::vector<CandidatePlan> Shortlist::candidates(std::vector<CandidatePlan> others,
                                                 const Monitor& monitor) {
  std::vector<CandidatePlan> list;
  const Selection safest = model_.safest();
  const bool is_forced = evidence_.quantizes_any(safest);
  add_candidate(list, is_forced ? "least loss" : "original",
                is_forced ? safest : evidence_.untouched());
  const int neighbours = affordable(evidence_, kNeighbourMacs, 1, kMostNeighbours);
  const Selection best = cheapest_within(model_,
                                         {.most_neighbours = neighbours,
                                          .is_cheap_to_measure = neighbours == kMostNeighbours,
                                          .known = others},
                                         monitor.part(0, 0.6));
  add_candidate(list, "best predicted", best);
  for (const double share :
       std::span(kSteppedBackRisks)
           .first(tester_.is_timed() ? kTimedStepsBack : kSteppedBackRisks.size())) {
    const double limit = share * model_.risk(best);
    if (limit <= model_.least_risk()) continue;
    const Selection plan = model_.propose(limit);
    add_candidate(list, count_layers(evidence_, plan), plan);
  }
  // New inputs often pass the calibrated ranges, which the nodes' own figures cannot show.
  if (evidence_.calibrates_any(best)) {
    const PlanModel uncalibrated = narrowed(
        [](const NodeEvidence& /*node*/, const Form& form) { return !is_calibrated(form.scheme); });
    add_candidate(list, "no calibration",
                  cheapest_within(uncalibrated, {.known = others}, monitor.part(0.6, 0.75)));
  }
  // Bitops cannot tell which form a runtime is quick in, so the race must.
  if (tester_.is_timed() && !evidence_.has_times()) {
    for (const UniformPlan& uniform : uniform_plans(evidence_)) {
      const Form& kind = uniform.option.form;
      if (!multiplies_integers(kind.scheme, 8) || !kind.has_kernel ||
          evidence_.nodes[uniform.nodes[0]].kind == LayerKind::ActivationProduct)
        continue;
      const PlanModel alike = narrowed([&](const NodeEvidence& node, const Form& form) {
        return form == evidence_.option(uniform.selection, &node - evidence_.nodes.data()).form;
      });
      add_candidate(list, "most " + describe_form(evidence_.nodes[uniform.nodes[0]], kind),
                    cheapest_within(alike, {}, monitor.part(0.75, 0.75)));
    }
  }
  for (CandidatePlan& other : others)
    add_candidate(list, std::move(other.name), std::move(other.selection));
  monitor.report("Searching for the cheapest plan", 0.75);
  for (CandidatePlan& candidate : list) {
    candidate.cost = model_.cost(candidate.selection);
    candidate.search_loss = loss_of(candidate.selection, monitor);
    if (!is_within(candidate.selection, monitor)) candidate.outcome = PlanOutcome::OverBudget;
  }
  return list;
}

std::optional<Selection> Shortlist::exhaustive(const Selection& known, const Monitor& monitor) {
  std::vector<Permission> possible = allowed_;
  for (size_t node = 0; node < possible.size(); ++node) {
    std::erase_if(possible[node].priorities, [&](const auto& entry) {
      return entry.first != known[node] &&
             budget_.share_spent(evidence_.nodes[node].options[entry.first].loss) > kHopelessAlone;
    });
  }
  std::vector<Selection> plans = all_selections(possible);
  if (plans.empty() || budget_.is_zero()) return std::nullopt;
  const auto cost = [&](const Selection& plan) { return evidence_.cost(plan); };
  const double known_cost = cost(known);
  std::erase_if(plans, [&](const Selection& plan) { return cost(plan) >= known_cost; });
  if (std::ssize(plans) > affordable(evidence_, kExhaustiveMacs, 0, kMostExhaustivePlans))
    return std::nullopt;
  std::ranges::stable_sort(plans, {}, cost);
  for (size_t tried = 0; tried < plans.size(); ++tried) {
    monitor.report("Trying every plan",
                   static_cast<double>(tried) / static_cast<double>(plans.size()));
    if (is_within(plans[tried], monitor)) return plans[tried];
  }
  return known;
}

}  // namespace assay
