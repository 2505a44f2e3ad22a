#include "engine/precision/search/plan_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/core/transformed.h"
#include "engine/precision/search/min_cut.h"

namespace assay {
namespace {

// Risks outside this span are all alike: rounding noise, or a ruined output.
constexpr double kNegligibleRisk = 1e-12;
constexpr double kRuinousRisk = 1e6;
// At equal weights, the share of the cheapest plan's cost that spending the whole budget must save.
constexpr double kLeastWorthwhileGain = 0.01;
// The handicap of a priority of 0: standard errors of a time, or a share of the fewest bitops.
constexpr double kTieStandardErrors = 1.5;
constexpr double kTieBitopsShare = 0.03;
// A form that is widened on loading takes the original's time and memory, and so must lose so much
// less that this share of its cost could not buy that elsewhere.
constexpr double kSlowTwinShare = 0.15;
constexpr double kNoiseStandardErrors = 2;
// Prices of risk, as multiples of a plan's cost, between which every change of plan lies.
constexpr double kLowestPrice = 1e-15;
constexpr double kHighestPrice = 1e15;
constexpr int kPriceBisections = 16;
// Greed crowds out large gains, so a proposal also starts again from each of the largest.
constexpr size_t kRestarts = 8;
constexpr size_t kMostRunStarts = 64;
constexpr size_t kNoUnit = SIZE_MAX;
constexpr double kNever = std::numeric_limits<double>::infinity();

double peak_of(const std::vector<double>& risks) {
  return risks.empty() ? 0 : std::ranges::max(risks);
}

double size_of(const std::vector<double>& risks) {
  double sum = 0;
  for (const double risk : risks) sum += risk * risk * risk * risk;
  return std::sqrt(std::sqrt(sum));
}

void add_times(std::vector<double>& sums, const std::vector<double>& terms, double times) {
  for (size_t part = 0; part < sums.size(); ++part) sums[part] += times * terms[part];
}

}  // namespace

bool is_worthwhile(const PrecisionStrategy& strategy, double gain, double risk) {
  return strategy.performance_weight * gain >
         strategy.accuracy_weight * std::max(risk, 0.0) * kLeastWorthwhileGain;
}

PlanModel::PlanModel(const Evidence& evidence, std::vector<Permission> allowed, LossBudget budget,
                     PrecisionStrategy strategy)
    : evidence_(evidence),
      allowed_(std::move(allowed)),
      budget_(std::move(budget)),
      strategy_(std::move(strategy)),
      unit_of_(evidence.nodes.size()) {
  for (const SharedRounding& rounding : evidence.roundings)
    rounding_risks_.push_back(risks_of(rounding.errors));
  form_units();
  safest_ = state_of(transformed(units_, [](const Unit& unit) -> size_t {
    return std::ranges::min_element(unit.alternatives, {}, &Alternative::size) -
           unit.alternatives.begin();
  }));
  cheapest_ = best_at_price(kLowestPrice * safest_.cost);
}

std::vector<double> PlanModel::risks_of(const std::vector<double>& errors) const {
  // Risks need a scale even where the budget is 0 or lifted.
  constexpr double kLeastBudget = 1e-4;
  std::vector<double> risks(budget_.parts().size());
  for (size_t part = 0; part < std::min(errors.size(), risks.size()); ++part) {
    const double risk =
        errors[part] / std::pow(std::clamp(budget_.parts()[part], kLeastBudget, 1.0), 2);
    risks[part] = risk > 0 ? std::min(risk, kRuinousRisk) : 0;
  }
  return risks;
}

double PlanModel::handicap(size_t node, size_t option) const {
  const NodeEvidence& layer = evidence_.nodes[node];
  const Option& own = layer.options[option];
  // Where nothing is timed, the form that a runtime is quick in is worth a little loss.
  const auto is_quicker_twin = [&](const Option& other) {
    return other.form.scheme == own.form.scheme && other.form.narrows_activations;
  };
  if (!own.time && !own.form.narrows_activations && layer.has_filters() &&
      std::ranges::any_of(layer.options, is_quicker_twin))
    return kSlowTwinShare * own.cost() + scheme_handicap(node, option);
  return scheme_handicap(node, option);
}

double PlanModel::scheme_handicap(size_t node, size_t option) const {
  const NodeEvidence& layer = evidence_.nodes[node];
  // Bytes have no noise to hide a tie in.
  if (layer.options[0].is_sized) return 0;
  const std::optional<size_t> usual = layer.find(kFixedRuleScheme);
  const auto priority = allowed_[node].priorities.find(layer.best_like(option));
  if (!layer.is_layer || !usual || priority == allowed_[node].priorities.end()) return 0;
  const double tie = layer.options[0].time ? kTieStandardErrors * layer.noise(0, *usual)
                                           : kTieBitopsShare * layer.options[*usual].bitops;
  return tie * (1 - priority->second);
}

// The forms that all of the nodes are allowed.
std::vector<PlanModel::Alternative> PlanModel::alternatives_of(
    const std::vector<size_t>& nodes) const {
  std::vector<Alternative> alternatives;
  for (const auto& [first, priority] : allowed_[nodes[0]].priorities) {
    const Option& lead = evidence_.nodes[nodes[0]].options[first];
    Alternative alternative{.is_in_region = lead.is_in_region(), .risks = risks_of({})};
    for (const size_t node : nodes) {
      const NodeEvidence& member = evidence_.nodes[node];
      // A table has no integer forms, and stays as it is beside a layer that takes one.
      const Form form = member.is_table() && is_integer(lead.form.scheme) ? Form() : lead.form;
      for (const auto& [index, its_priority] : allowed_[node].priorities) {
        const Option& option = member.options[index];
        if (option.form != form) continue;
        alternative.options.push_back(index);
        alternative.handicap += handicap(node, index);
        alternative.cost += option.cost() + handicap(node, index);
        add_times(alternative.risks, risks_of(option.loss.errors), option.growth());
      }
    }
    if (alternative.options.size() != nodes.size()) continue;
    for (double& risk : alternative.risks)
      risk += is_quantized(lead.form.scheme) ? kNegligibleRisk : 0;
    alternative.size = size_of(alternative.risks);
    alternatives.push_back(std::move(alternative));
  }
  return alternatives;
}

void PlanModel::form_units() {
  std::map<NodeId, std::vector<size_t>> groups;
  for (size_t node = 0; node < evidence_.nodes.size(); ++node) {
    groups[evidence_.nodes[node].shares_weights_with.value_or(evidence_.nodes[node].id)].push_back(
        node);
  }
  const auto add_unit = [&](const std::vector<size_t>& nodes) {
    std::vector<Alternative> alternatives = alternatives_of(nodes);
    if (alternatives.empty()) return false;
    for (const size_t node : nodes) unit_of_[node] = units_.size();
    units_.push_back({nodes, std::move(alternatives)});
    return true;
  };
  for (auto& [first, nodes] : groups) {
    std::ranges::stable_partition(nodes,
                                  [&](size_t node) { return !evidence_.nodes[node].is_table(); });
    // Pins may have set them apart.
    if (add_unit(nodes)) continue;
    for (const size_t node : nodes) add_unit({node});
  }
  const auto note = [](std::vector<size_t>& terms, size_t term) {
    if (terms.empty() || terms.back() != term) terms.push_back(term);
  };
  for (size_t index = 0; index < evidence_.edges.size(); ++index) {
    note(units_[unit_of_[evidence_.edges[index].writer]].edges, index);
    for (const size_t node : evidence_.edges[index].readers)
      note(units_[unit_of_[node]].edges, index);
  }
  for (size_t index = 0; index < evidence_.roundings.size(); ++index) {
    for (const size_t node : evidence_.roundings[index].nodes) {
      note(units_[unit_of_[node]].roundings, index);
      for (Alternative& alternative : units_[unit_of_[node]].alternatives) {
        if (alternative.is_in_region) add_times(alternative.risks, rounding_risks_[index], -1);
      }
    }
  }
}

Selection PlanModel::selection_of(const State& state) const {
  Selection selection = evidence_.untouched();
  for (size_t index = 0; index < units_.size(); ++index) {
    const Unit& unit = units_[index];
    for (size_t member = 0; member < unit.nodes.size(); ++member) {
      selection[unit.nodes[member]] = unit.alternatives[state.picks[index]].options[member];
    }
  }
  return selection;
}

PlanModel::State PlanModel::state_of(const std::vector<size_t>& picks) const {
  State state{picks, evidence_.rest_cost, risks_of({})};
  const auto is_inside = [&](size_t node) {
    return units_[unit_of_[node]].alternatives[picks[unit_of_[node]]].is_in_region;
  };
  for (size_t unit = 0; unit < units_.size(); ++unit) {
    state.cost += units_[unit].alternatives[picks[unit]].cost;
    add_times(state.risks, units_[unit].alternatives[picks[unit]].risks, 1);
  }
  for (const EdgeEvidence& edge : evidence_.edges) state.cost += edge.cost(is_inside);
  for (size_t index = 0; index < rounding_risks_.size(); ++index) {
    if (std::ranges::any_of(evidence_.roundings[index].nodes, is_inside))
      add_times(state.risks, rounding_risks_[index], 1);
  }
  return state;
}

double PlanModel::change(const State& state, size_t unit, size_t pick,
                         std::vector<double>& risks) const {
  const Alternative& before = units_[unit].alternatives[state.picks[unit]];
  const Alternative& after = units_[unit].alternatives[pick];
  add_times(risks, after.risks, 1);
  add_times(risks, before.risks, -1);
  double cost = after.cost - before.cost;
  if (after.is_in_region == before.is_in_region) return cost;
  const auto was_inside = [&](size_t node) {
    return units_[unit_of_[node]].alternatives[state.picks[unit_of_[node]]].is_in_region;
  };
  const auto is_inside = [&](size_t node) {
    return unit_of_[node] == unit ? after.is_in_region : was_inside(node);
  };
  for (const size_t edge : units_[unit].edges)
    cost += evidence_.edges[edge].cost(is_inside) - evidence_.edges[edge].cost(was_inside);
  for (const size_t index : units_[unit].roundings) {
    const std::vector<size_t>& nodes = evidence_.roundings[index].nodes;
    const bool is_rounded = std::ranges::any_of(nodes, is_inside);
    if (is_rounded != std::ranges::any_of(nodes, was_inside))
      add_times(risks, rounding_risks_[index], is_rounded ? 1 : -1);
  }
  return cost;
}

void PlanModel::make(State& state, size_t unit, size_t pick) const {
  state.cost += change(state, unit, pick, state.risks);
  state.picks[unit] = pick;
}

// Regions are the source's side. A cost that is paid once for any of several nodes has a vertex of
// its own, which those nodes pull to their side.
PlanModel::State PlanModel::best_at_price(double price) const {
  const auto priced = [&](const std::vector<double>& risks) {
    return price * std::reduce(risks.begin(), risks.end());
  };
  MinCut cut;
  std::vector<size_t> vertices;
  std::vector<std::array<size_t, 2>> best(units_.size());  // Outside a region, and inside.
  for (size_t unit = 0; unit < units_.size(); ++unit) {
    std::array least{kNever, kNever};
    for (size_t pick = 0; pick < units_[unit].alternatives.size(); ++pick) {
      const Alternative& alternative = units_[unit].alternatives[pick];
      const double total = alternative.cost + priced(alternative.risks);
      if (total >= least[alternative.is_in_region]) continue;
      least[alternative.is_in_region] = total;
      best[unit][alternative.is_in_region] = pick;
    }
    cut.add_arc(MinCut::kSource, vertices.emplace_back(cut.add_vertex()), least[0] - least[1]);
    cut.add_arc(vertices.back(), MinCut::kSink, least[1] - least[0]);
  }
  const auto vertex_of = [&](size_t node) { return vertices[unit_of_[node]]; };
  for (const EdgeEvidence& edge : evidence_.edges) {
    const size_t any_inside = cut.add_vertex();
    const size_t all_inside = cut.add_vertex();
    cut.add_arc(any_inside, vertex_of(edge.writer), edge.quantize_cost);
    cut.add_arc(vertex_of(edge.writer), all_inside, edge.dequantize_cost);
    for (const size_t reader : edge.readers) {
      cut.add_arc(vertex_of(reader), any_inside, kNever);
      cut.add_arc(all_inside, vertex_of(reader), kNever);
    }
  }
  for (size_t index = 0; index < rounding_risks_.size(); ++index) {
    const size_t any_inside = cut.add_vertex();
    cut.add_arc(any_inside, MinCut::kSink, priced(rounding_risks_[index]));
    for (const size_t node : evidence_.roundings[index].nodes)
      cut.add_arc(vertex_of(node), any_inside, kNever);
  }
  const std::vector<bool> is_inside = cut.solve();
  std::vector<size_t> picks(units_.size());
  for (size_t unit = 0; unit < units_.size(); ++unit)
    picks[unit] = best[unit][is_inside[vertices[unit]]];
  return state_of(picks);
}

// What a risk of 1 must save. Infinite if speed has no weight.
double PlanModel::least_price(double unit) const {
  if (strategy_.performance_weight == 0) return kNever;
  return strategy_.accuracy_weight / strategy_.performance_weight * kLeastWorthwhileGain *
         cheapest_.cost / unit;
}

std::vector<PlanModel::Move> PlanModel::moves_from(const State& state) const {
  std::vector<Move> moves;
  std::vector<double> risks;
  const double size = size_of(state.risks);
  for (size_t unit = 0; unit < units_.size(); ++unit) {
    for (size_t pick = 0; pick < units_[unit].alternatives.size(); ++pick) {
      if (pick == state.picks[unit]) continue;
      risks = state.risks;
      const double cost = change(state, unit, pick, risks);
      moves.push_back({unit, pick, cost, peak_of(risks), size_of(risks) - size});
    }
  }
  return moves;
}

// Gives up the worst trades, until the plan is within the limit and all that remain are
// worthwhile. Each step lowers a unit's own risk, so it ends.
void PlanModel::retreat(State& state, double limit, double unit, size_t kept_unit) const {
  const auto price = [](const Move& move) {
    return move.cost / std::max(-move.size, kNegligibleRisk * kNegligibleRisk);
  };
  while (true) {
    std::optional<Move> best;
    for (const Move& move : moves_from(state)) {
      const std::vector<Alternative>& alternatives = units_[move.unit].alternatives;
      const bool is_safer =
          alternatives[move.pick].size < alternatives[state.picks[move.unit]].size;
      if (is_safer && move.unit != kept_unit && (!best || price(move) < price(*best))) best = move;
    }
    if (!best || (peak_of(state.risks) <= limit && price(*best) > least_price(unit))) return;
    make(state, best->unit, best->pick);
  }
}

std::vector<PlanModel::Move> PlanModel::trades_from(const State& state, double unit) const {
  std::vector<Move> moves = moves_from(state);
  std::erase_if(moves, [&](const Move& move) {
    // The small share keeps rounding from passing for a gain.
    return -move.cost <= 1e-12 * cheapest_.cost ||
           !is_worthwhile(strategy_, -move.cost / cheapest_.cost, move.size / unit);
  });
  std::ranges::stable_sort(moves, std::greater<>(),
                           [](const Move& move) { return move.size / move.cost; });
  return moves;
}

void PlanModel::advance(State& state, double limit, double unit) const {
  while (true) {
    const std::vector<Move> moves = trades_from(state, unit);
    const auto fits =
        std::ranges::find_if(moves, [&](const Move& move) { return move.peak <= limit; });
    if (fits == moves.end()) return;
    make(state, fits->unit, fits->pick);
  }
}

// A region that is too aggressive as a whole may pay in part, though no node of that part pays
// alone. So this tries runs of consecutive units, as far as the limit lets each go.
std::vector<PlanModel::State> PlanModel::with_runs(const State& start, const State& aggressive,
                                                   double limit) const {
  std::vector<State> found;
  const size_t step = units_.size() / kMostRunStarts + 1;
  for (size_t first = 0; first < units_.size(); first += step) {
    State state = start;
    std::optional<State> best;
    for (size_t unit = first; unit < units_.size() && peak_of(state.risks) <= limit; ++unit) {
      if (state.picks[unit] == aggressive.picks[unit]) continue;
      make(state, unit, aggressive.picks[unit]);
      if (peak_of(state.risks) <= limit && state.cost < (best ? best->cost : start.cost))
        best = state;
    }
    if (best && (found.empty() || found.back().picks != best->picks))
      found.push_back(std::move(*best));
  }
  std::ranges::stable_sort(found, {}, &State::cost);
  found.resize(std::min(found.size(), kRestarts), start);
  return found;
}

// The risk of spending the whole budget, which the strategy's weights are relative to. Unless risks
// are in the budget's own terms, only the search can tell what that is.
double PlanModel::unit_for(double limit) const {
  return is_relative_error(evidence_.metric) ? 1 : limit;
}

Selection PlanModel::propose(double limit, double unit) const {
  if (least_price(unit) == kNever || safest_.cost == 0) return safest();
  // The cut adds the parts' risks, where the strategy weighs the largest.
  double low =
      std::max(least_price(unit) / static_cast<double>(std::max<size_t>(budget_.parts().size(), 1)),
               kLowestPrice * safest_.cost);
  double high = kHighestPrice * safest_.cost;
  const State unlimited = best_at_price(low);
  State aggressive = unlimited;
  State best = safest_;
  for (int step = 0; step < kPriceBisections && peak_of(aggressive.risks) > limit; ++step) {
    const double price = std::sqrt(low * high);
    State state = best_at_price(price);
    const bool fits = peak_of(state.risks) <= limit;
    (fits ? high : low) = price;
    (fits ? best : aggressive) = std::move(state);
  }
  const auto improve_from = [&](State state, size_t kept_unit) {
    retreat(state, limit, unit, kept_unit);
    advance(state, limit, unit);
    if (peak_of(state.risks) <= limit && state.cost < best.cost) best = std::move(state);
  };
  const State careful = best;
  improve_from(careful, kNoUnit);
  improve_from(aggressive, kNoUnit);
  if (!evidence_.edges.empty() && peak_of(aggressive.risks) > limit) {
    for (const State& start : {safest_, careful}) {
      for (State& state : with_runs(start, unlimited, limit))
        improve_from(std::move(state), kNoUnit);
    }
  }
  const State first = best;
  std::vector<Move> left_out = trades_from(first, unit);
  std::erase_if(left_out, [&](const Move& move) {
    return peak_of(units_[move.unit].alternatives[move.pick].risks) > limit;
  });
  std::ranges::stable_sort(left_out, {}, &Move::cost);
  left_out.resize(std::min(left_out.size(), kRestarts));
  for (const Move& move : left_out) {
    State state = first;
    make(state, move.unit, move.pick);
    improve_from(std::move(state), move.unit);
  }
  return selection_of(best);
}

Selection PlanModel::propose_within(double most_cost) const {
  const auto room_in = [&](const State& state) {
    return most_cost - evidence_.cost(selection_of(state));
  };
  if (room_in(safest_) >= 0) return safest();
  State best = state_of(transformed(units_, [](const Unit& unit) -> size_t {
    const auto plain_cost = [](const Alternative& one) { return one.cost - one.handicap; };
    return std::ranges::min_element(unit.alternatives, {}, plain_cost) - unit.alternatives.begin();
  }));
  double low = kLowestPrice * safest_.cost;
  double high = kHighestPrice * safest_.cost;
  for (int step = 0; step < kPriceBisections; ++step) {
    const double price = std::sqrt(low * high);
    State state = best_at_price(price);
    const bool fits = room_in(state) >= 0;
    (fits ? low : high) = price;
    if (fits) best = std::move(state);
  }
  // The room that is left goes to whatever it buys most of.
  while (true) {
    const double room = room_in(best);
    std::optional<Move> next;
    for (const Move& move : moves_from(best)) {
      const std::vector<Alternative>& own = units_[move.unit].alternatives;
      const double added =
          move.cost - own[move.pick].handicap + own[best.picks[move.unit]].handicap;
      if (move.size < 0 && move.cost > 0 && added <= room &&
          (!next || move.size / move.cost < next->size / next->cost))
        next = move;
    }
    if (!next) return selection_of(best);
    make(best, next->unit, next->pick);
  }
}

std::vector<Selection> PlanModel::neighbours(const Selection& selection, double limit) const {
  const State state = state_of(transformed(units_, [&](const Unit& own) -> size_t {
    const auto is_chosen = [&](const Alternative& alternative) {
      return alternative.options[0] == selection[own.nodes[0]];
    };
    return std::ranges::find_if(own.alternatives, is_chosen) - own.alternatives.begin();
  }));
  return transformed(trades_from(state, unit_for(limit)), [&](const Move& move) {
    State next = state;
    next.picks[move.unit] = move.pick;
    return selection_of(next);
  });
}

Objection PlanModel::objection_to(const Selection& selection, size_t node, size_t option) const {
  const NodeEvidence& own = evidence_.nodes[node];
  const size_t chosen = selection[node];
  if (option == chosen) return Objection::None;
  if (own.options[option].form == own.options[chosen].form) {
    return own.options[option].cost() < own.options[chosen].cost() ? Objection::NoMeasurableGain
                                                                   : Objection::SlowerAlgorithm;
  }
  if (own.best_like(option) != option) return Objection::SlowerAlgorithm;
  const std::map<size_t, double>& priorities = allowed_[node].priorities;
  if (!priorities.contains(option)) return Objection::NotAllowed;
  Selection other = selection;
  other[node] = option;
  // Nodes with the same weights change together.
  const Unit& unit = units_[unit_of_[node]];
  const size_t place = std::ranges::find(unit.nodes, node) - unit.nodes.begin();
  for (const Alternative& alternative : unit.alternatives) {
    if (alternative.options[place] != option) continue;
    for (size_t member = 0; member < unit.nodes.size(); ++member)
      other[unit.nodes[member]] = alternative.options[member];
  }
  const double gain = evidence_.cost(selection) - evidence_.cost(other);
  const double noise = kNoiseStandardErrors * own.noise(option, chosen);
  if (gain < -noise)
    return own.options[option].cost() < own.options[chosen].cost() && !evidence_.is_sized()
               ? Objection::NeedsConversions
               : Objection::Costlier;
  if (budget_.is_zero()) return Objection::ZeroBudget;
  if (budget_.share_at_risk(own.options[option].loss) > 1) return Objection::OverBudgetAlone;
  if (gain <= noise && cost(other) >= cost(selection)) return Objection::NoMeasurableGain;
  if (is_relative_error(evidence_.metric) &&
      !is_worthwhile(strategy_, gain / cheapest_.cost, risk(other) - risk(selection))) {
    return Objection::GainsTooLittle;
  }
  return risk(other) <= std::max(risk(selection), 1.0) ? Objection::Outrun : Objection::NoRoom;
}

double PlanModel::cost(const Selection& selection) const {
  double sum = evidence_.cost(selection);
  for (size_t node = 0; node < selection.size(); ++node) sum += handicap(node, selection[node]);
  return sum;
}

double PlanModel::risk(const Selection& selection) const {
  double risk = peak_of(risks_of(evidence_.errors(selection)));
  for (size_t node = 0; node < selection.size(); ++node)
    risk += is_quantized(evidence_.option(selection, node).form.scheme) ? kNegligibleRisk : 0;
  return risk;
}

double PlanModel::least_risk() const {
  double least = std::max(peak_of(cheapest_.risks), kNegligibleRisk);
  // A step that pays only with its neighbours counts too, but not one that loses nothing.
  for (const Move& move : moves_from(safest_)) {
    const Unit& unit = units_[move.unit];
    if (evidence_.nodes[unit.nodes[0]].is_layer &&
        unit.alternatives[move.pick].cost < unit.alternatives[safest_.picks[move.unit]].cost) {
      least = std::min(least, move.peak);
    }
  }
  return std::max({least, peak_of(safest_.risks), kNegligibleRisk});
}

}  // namespace assay
