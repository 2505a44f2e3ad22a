#include "assay/precision/plan_model.h"

#include <algorithm>
#include <cmath>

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
// Greed crowds out large gains, so a proposal also starts again from each of the largest.
constexpr size_t kRestarts = 8;
constexpr size_t kNoLayer = SIZE_MAX;

double peak_of(const std::vector<double>& risks) {
  return risks.empty() ? 0 : std::ranges::max(risks);
}

double size_of(const std::vector<double>& risks) {
  double sum = 0;
  for (const double risk : risks) sum += risk * risk * risk * risk;
  return std::sqrt(std::sqrt(sum));
}

double cost_in(const LayerEvidence& layer, Scheme scheme, CostMeasure measure) {
  return measure == CostMeasure::Time ? cost_of(layer.best(scheme)) : layer.best(scheme).bitops;
}

bool is_linked(const LayerLink& link, const Selection& selection, size_t except = kNoLayer) {
  return std::ranges::all_of(link.layers, [&](size_t layer) {
    return layer == except || selection[layer] == Scheme::Int8;
  });
}

}  // namespace

double summed_cost(const PrecisionAnalysis& analysis, const Selection& selection,
                   CostMeasure measure) {
  double cost = 0;
  for (size_t layer = 0; layer < selection.size(); ++layer) {
    cost += cost_in(analysis.layers()[layer], selection[layer], measure);
  }
  for (const LayerLink& link : analysis.links()) {
    if (measure == CostMeasure::Time && is_linked(link, selection)) cost -= link.saving_ms;
  }
  return cost;
}

PlanModel::PlanModel(const PrecisionAnalysis& analysis, const std::vector<Standing>& standings,
                     const LossBudget& budget, PrecisionStrategy strategy, CostMeasure measure)
    : links_of_(standings.size()), strategy_(std::move(strategy)) {
  // Risks need a scale even where the budget is 0 or lifted.
  constexpr double kLeastBudget = 1e-4;
  for (const double part : budget.parts()) {
    risk_per_error_.push_back(std::pow(std::clamp(part, kLeastBudget, 1.0), -2));
  }
  for (size_t layer = 0; layer < standings.size(); ++layer) {
    add_options(analysis.layers()[layer], standings[layer], measure);
  }
  for (const LayerLink& link : analysis.links()) {
    // Dynamic is int8 without the rounding of results, which the readers' losses count again.
    const LayerEvidence& writer = analysis.layers()[link.layers[0]];
    std::vector<double> twice = writer.sensitivity(Scheme::Int8).errors;
    for (size_t part = 0; part < twice.size(); ++part) {
      const double rounding = twice[part] - writer.sensitivity(Scheme::Dynamic).errors[part];
      const double read =
          analysis.layers()[link.layers[1]].sensitivity(Scheme::Int8).errors.at(part);
      twice[part] = link.shares_grid ? std::min(rounding, read) : 0;
    }
    for (const size_t layer : link.layers) links_of_[layer].push_back(links_.size());
    links_.emplace_back(link, option_of(measure == CostMeasure::Time ? link.saving_ms : 0, twice));
  }
  find_ends();
}

PlanModel::Option PlanModel::option_of(double cost, const std::vector<double>& errors) const {
  Option option{cost, std::vector<double>(risk_per_error_.size())};
  for (size_t part = 0; part < std::min(errors.size(), option.risks.size()); ++part) {
    const double risk = errors[part] * risk_per_error_[part];
    option.risks[part] = risk > 0 ? std::min(risk, kRuinousRisk) : 0;
  }
  option.size = size_of(option.risks);
  return option;
}

void PlanModel::add_options(const LayerEvidence& layer, const Standing& standing,
                            CostMeasure measure) {
  double tie = 0;
  if (layer.int8_obstacle.empty()) {
    tie = measure == CostMeasure::Time
              ? kTieStandardErrors * layer.noise(Scheme::Fp32, Scheme::Int8)
              : kTieBitopsShare * layer.best(Scheme::Int8).bitops;
  }
  std::map<Scheme, Option>& options = options_.emplace_back();
  for (const auto& [scheme, priority] : standing.priorities) {
    Option& option = options[scheme] = option_of(
        cost_in(layer, scheme, measure) + tie * (1 - priority), layer.sensitivity(scheme).errors);
    if (scheme == Scheme::Fp32) continue;
    for (double& risk : option.risks) risk += kNegligibleRisk;
    option.size = size_of(option.risks);
  }
}

void PlanModel::find_ends() {
  for (const std::map<Scheme, Option>& options : options_) {
    const auto size = [](const auto& entry) { return entry.second.size; };
    safest_.push_back(std::ranges::min_element(options, {}, size)->first);
    linked_.push_back(options.contains(Scheme::Int8) ? Scheme::Int8 : safest_.back());
  }
  // A run of layers may gain together though none gains alone, so this starts with all linked.
  State state = state_of(linked_);
  for (bool moved = true; moved;) {
    moved = false;
    for (size_t layer = 0; layer < options_.size(); ++layer) {
      for (const auto& [scheme, option] : options_[layer]) {
        std::vector<double> risks = state.risks;
        if (change(state.selection, layer, scheme, risks) >= -1e-9 * option.cost) continue;
        make(state, layer, scheme);
        moved = true;
      }
    }
  }
  cheapest_ = state.selection;
  cheapest_cost_ = state.cost;
}

PlanModel::State PlanModel::state_of(const Selection& selection) const {
  State state{selection, 0, std::vector<double>(risk_per_error_.size())};
  const auto add = [&](const Option& option, double sign) {
    state.cost += sign * option.cost;
    for (size_t part = 0; part < state.risks.size(); ++part) {
      state.risks[part] += sign * option.risks[part];
    }
  };
  for (size_t layer = 0; layer < selection.size(); ++layer) {
    add(options_[layer].at(selection[layer]), 1);
  }
  for (const auto& [link, saving] : links_) {
    if (is_linked(link, selection)) add(saving, -1);
  }
  return state;
}

double PlanModel::change(const Selection& selection, size_t layer, Scheme scheme,
                         std::vector<double>& risks) const {
  if (scheme == selection[layer]) return 0;
  double cost = 0;
  const auto add = [&](const Option& option, double sign) {
    cost += sign * option.cost;
    for (size_t part = 0; part < risks.size(); ++part) risks[part] += sign * option.risks[part];
  };
  add(options_[layer].at(scheme), 1);
  add(options_[layer].at(selection[layer]), -1);
  if (scheme != Scheme::Int8 && selection[layer] != Scheme::Int8) return cost;
  for (const size_t index : links_of_[layer]) {
    const auto& [link, saving] = links_[index];
    if (is_linked(link, selection, layer)) add(saving, scheme == Scheme::Int8 ? -1 : 1);
  }
  return cost;
}

void PlanModel::make(State& state, size_t layer, Scheme scheme) const {
  state.cost += change(state.selection, layer, scheme, state.risks);
  state.selection[layer] = scheme;
}

std::vector<PlanModel::Move> PlanModel::moves_from(const State& state) const {
  std::vector<Move> moves;
  std::vector<double> risks;
  const double size = size_of(state.risks);
  for (size_t layer = 0; layer < options_.size(); ++layer) {
    for (const auto& [scheme, option] : options_[layer]) {
      if (scheme == state.selection[layer]) continue;
      risks = state.risks;
      const double cost = change(state.selection, layer, scheme, risks);
      moves.push_back({layer, scheme, cost, peak_of(risks), size_of(risks) - size});
    }
  }
  return moves;
}

bool PlanModel::is_worthwhile(double gain, double risk, double unit) const {
  return strategy_.performance_weight * gain > strategy_.accuracy_weight * std::max(risk, 0.0) /
                                                   unit * kLeastWorthwhileGain * cheapest_cost_;
}

// Gives up the worst bargains, until the plan is within the limit and all that remain are
// worthwhile. Each step lowers a layer's own risk, so it ends.
void PlanModel::retreat(State& state, double limit, double unit, size_t kept_layer) const {
  while (true) {
    std::optional<Move> best;
    const auto price = [](const Move& move) {
      return move.cost / std::max(-move.size, kNegligibleRisk * kNegligibleRisk);
    };
    for (const Move& move : moves_from(state)) {
      const std::map<Scheme, Option>& options = options_[move.layer];
      const bool is_safer =
          options.at(move.scheme).size < options.at(state.selection[move.layer]).size;
      if (is_safer && move.layer != kept_layer && (!best || price(move) < price(*best)))
        best = move;
    }
    if (!best) return;
    if (peak_of(state.risks) <= limit && is_worthwhile(best->cost, -best->size, unit)) return;
    make(state, best->layer, best->scheme);
  }
}

std::vector<PlanModel::Move> PlanModel::bargains_from(const State& state, double unit) const {
  std::vector<Move> moves = moves_from(state);
  std::erase_if(moves, [&](const Move& move) {
    // The small share keeps rounding from passing for a gain.
    return -move.cost <= 1e-12 * cheapest_cost_ || !is_worthwhile(-move.cost, move.size, unit);
  });
  std::ranges::stable_sort(moves, std::greater<>(),
                           [](const Move& move) { return move.size / move.cost; });
  return moves;
}

void PlanModel::advance(State& state, double limit, double unit) const {
  while (true) {
    const std::vector<Move> moves = bargains_from(state, unit);
    const auto fits =
        std::ranges::find_if(moves, [&](const Move& move) { return move.peak <= limit; });
    if (fits == moves.end()) return;
    make(state, fits->layer, fits->scheme);
  }
}

Selection PlanModel::propose(double limit, double unit) const {
  State best = state_of(cheapest_);
  retreat(best, limit, unit, kNoLayer);
  advance(best, limit, unit);
  const State first = best;
  std::vector<Move> left_out = bargains_from(first, unit);
  std::erase_if(left_out, [&](const Move& move) {
    return peak_of(options_[move.layer].at(move.scheme).risks) > limit;
  });
  std::ranges::stable_sort(left_out, {}, &Move::cost);
  left_out.resize(std::min(left_out.size(), kRestarts));
  for (const Move& move : left_out) {
    State state = first;
    make(state, move.layer, move.scheme);
    retreat(state, limit, unit, move.layer);
    advance(state, limit, unit);
    if (peak_of(state.risks) <= limit && state.cost < best.cost) best = std::move(state);
  }
  return best.selection;
}

std::vector<Selection> PlanModel::bargains(const Selection& selection, double unit) const {
  std::vector<Selection> plans;
  for (const Move& move : bargains_from(state_of(selection), unit)) {
    plans.emplace_back(selection)[move.layer] = move.scheme;
  }
  return plans;
}

double PlanModel::risk(const Selection& selection) const {
  return peak_of(state_of(selection).risks);
}

double PlanModel::predicted_loss(const Selection& selection) const {
  std::vector<double> errors = state_of(selection).risks;
  std::ranges::transform(errors, risk_per_error_, errors.begin(), std::divides<>());
  return selection == Selection(selection.size(), Scheme::Fp32) ? 0 : std::sqrt(peak_of(errors));
}

double PlanModel::least_risk() const {
  const State safest = state_of(safest_);
  double least = std::max(risk(cheapest_), kNegligibleRisk);
  for (const Move& move : moves_from(safest)) {
    if (move.cost < 0) least = std::min(least, move.peak);
  }
  return std::max({least, peak_of(safest.risks), kNegligibleRisk});
}

}  // namespace assay
