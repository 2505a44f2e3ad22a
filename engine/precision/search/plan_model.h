#pragma once

// The search: Evidence and rules go in, and proposals come out. It runs no model.
//
// A layer is seldom quicker in integers by itself, since its input and output must be converted. So
// the question is where regions should begin and end. At a given price for loss that is a minimum
// cut, which is solved exactly. The price is raised until the plan fits, and runs of nodes and
// single ones are then traded for whatever room is left.

#include <vector>

#include "engine/precision/search/rules.h"

namespace assay {

/// Why the search would not change one node of a plan to some other option.
enum class Objection {
  None,  ///< It is the node's option.
  NotAllowed,
  SlowerAlgorithm,
  Costlier,
  NeedsConversions,  ///< It is cheaper by itself.
  ZeroBudget,
  OverBudgetAlone,
  NoMeasurableGain,
  GainsTooLittle,
  Outrun,  ///< The plan is predicted to keep the budget with it, so whole plans decided.
  NoRoom,
};

/// A plan's risk is the largest, over the judged parts, of its predicted squared loss over the
/// squared budget: it is predicted to fit the budget up to a risk of 1.
class PlanModel {
 public:
  /// `evidence` must outlive it.
  PlanModel(const Evidence& evidence, std::vector<Permission> allowed, LossBudget budget,
            PrecisionStrategy strategy);

  /// With a small handicap for schemes of low priority, which breaks ties.
  double cost(const Selection& selection) const;
  double risk(const Selection& selection) const;

  /// Each node in the allowed option that loses least.
  Selection safest() const { return selection_of(safest_); }
  Selection cheapest() const { return selection_of(cheapest_); }
  /// The least risk of any one step away from safest(), or that plan's own if it is more.
  double least_risk() const;

  /// A cheap plan with a risk of at most `limit`, or else the least that it can find. The
  /// strategy's weights take `unit` for the risk of spending the whole budget.
  Selection propose(double limit, double unit) const;
  Selection propose(double limit) const { return propose(limit, unit_for(limit)); }
  /// The plan of least risk whose nodes cost at most so much, or else the cheapest.
  Selection propose_within(double most_cost) const;
  /// Cheaper plans that differ from one of its own in one node, the best trade first.
  std::vector<Selection> neighbours(const Selection& selection, double limit) const;
  Objection objection_to(const Selection& selection, size_t node, size_t option) const;

 private:
  struct Alternative {
    std::vector<size_t> options{};  // For each of the unit's nodes.
    bool is_in_region = false;
    double cost = 0;
    std::vector<double> risks{};  // By part, less any roundings that it shares.
    double size = 0;              // Of its risks alone, as one number.
    double handicap = 0;          // Which `cost` includes.
  };
  // A node, or the layers that share their weights, and so change together.
  struct Unit {
    std::vector<size_t> nodes{};
    std::vector<Alternative> alternatives{};
    std::vector<size_t> edges{};
    std::vector<size_t> roundings{};
  };
  struct State {
    std::vector<size_t> picks;  // By unit.
    double cost;
    std::vector<double> risks;
  };
  // One unit's change.
  struct Move {
    size_t unit;
    size_t pick;
    double cost;
    double peak;  // The plan's risk after it.
    double size;  // What it adds to a smooth stand-in for that, in which every part counts.
  };

  std::vector<double> risks_of(const std::vector<double>& errors) const;
  double unit_for(double limit) const;
  double handicap(size_t node, size_t option) const;
  double scheme_handicap(size_t node, size_t option) const;
  std::vector<Alternative> alternatives_of(const std::vector<size_t>& nodes) const;
  void form_units();
  Selection selection_of(const State& state) const;
  State state_of(const std::vector<size_t>& picks) const;
  // Adds what the move does to `risks`, and returns what it adds to the cost.
  double change(const State& state, size_t unit, size_t pick, std::vector<double>& risks) const;
  void make(State& state, size_t unit, size_t pick) const;
  State best_at_price(double price) const;
  double least_price(double unit) const;
  std::vector<Move> moves_from(const State& state) const;
  std::vector<Move> trades_from(const State& state, double unit) const;
  std::vector<State> with_runs(const State& start, const State& aggressive, double limit) const;
  void retreat(State& state, double limit, double unit, size_t kept_unit) const;
  void advance(State& state, double limit, double unit) const;

  const Evidence& evidence_;
  std::vector<Permission> allowed_;
  LossBudget budget_;
  PrecisionStrategy strategy_;
  std::vector<std::vector<double>> rounding_risks_;
  std::vector<Unit> units_;
  std::vector<size_t> unit_of_;  // By node.
  State safest_;
  State cheapest_;
};

/// Whether a saving is worth a loss, by a strategy's weights. `gain` is a share of the cheapest
/// plan's cost, and `risk` of the squared budget.
bool is_worthwhile(const PrecisionStrategy& strategy, double gain, double risk);

}  // namespace assay
