#pragma once

#include <vector>

#include "assay/precision/standing.h"

namespace assay {

/// What a plan would cost if each layer cost what was measured of it, less what its links save.
double summed_cost(const PrecisionAnalysis& analysis, const Selection& selection,
                   CostMeasure measure);

/// Predicts plans from what was measured of single layers, and proposes good ones. It runs nothing.
///
/// A plan's risk is the largest, over the judged parts, of its layers' summed squared losses over
/// the squared budget: it is predicted to fit the budget up to a risk of 1.
class PlanModel {
 public:
  PlanModel(const PrecisionAnalysis& analysis, const std::vector<Standing>& standings,
            const LossBudget& budget, PrecisionStrategy strategy, CostMeasure measure);

  /// With a small handicap for schemes of low priority, which breaks ties.
  double cost(const Selection& selection) const { return state_of(selection).cost; }
  double risk(const Selection& selection) const;
  /// The L2 loss of the worst part.
  double predicted_loss(const Selection& selection) const;

  /// Each layer in the allowed scheme that loses least.
  const Selection& safest() const { return safest_; }
  const Selection& cheapest() const { return cheapest_; }
  /// Each layer in int8 where that is allowed.
  const Selection& linked() const { return linked_; }
  /// The least risk of any one step away from safest(), or that plan's own if it is more.
  double least_risk() const;

  /// A cheap plan with a risk of at most `limit`, or else safest(). The strategy's weights take
  /// `unit` for the risk of spending the whole budget.
  Selection propose(double limit, double unit) const;
  /// Cheaper plans that differ in one layer, the best bargain first.
  std::vector<Selection> bargains(const Selection& selection, double unit) const;
  /// Whether saving `gain` is worth adding `risk`, by the strategy's weights.
  bool is_worthwhile(double gain, double risk, double unit) const;

 private:
  struct Option {
    double cost = 0;
    std::vector<double> risks{};  // By part.
    double size = 0;              // Of those, as one number.
  };
  struct State {
    Selection selection;
    double cost;
    std::vector<double> risks;
  };
  // One layer's change of scheme.
  struct Move {
    size_t layer;
    Scheme scheme;
    double cost;
    double peak;  // The plan's risk after it.
    double size;  // What it adds to a smooth stand-in for that, in which every part counts.
  };

  void add_options(const LayerEvidence& layer, const Standing& standing, CostMeasure measure);
  Option option_of(double cost, const std::vector<double>& errors) const;
  State state_of(const Selection& selection) const;
  // Adds what the move does to `risks`, and returns what it adds to the cost.
  double change(const Selection& selection, size_t layer, Scheme scheme,
                std::vector<double>& risks) const;
  void make(State& state, size_t layer, Scheme scheme) const;
  std::vector<Move> moves_from(const State& state) const;
  std::vector<Move> bargains_from(const State& state, double unit) const;
  void retreat(State& state, double limit, double unit, size_t kept_layer) const;
  void advance(State& state, double limit, double unit) const;
  void find_ends();

  std::vector<double> risk_per_error_;               // By part.
  std::vector<std::map<Scheme, Option>> options_;    // By layer.
  std::vector<std::pair<LayerLink, Option>> links_;  // With what each takes off.
  std::vector<std::vector<size_t>> links_of_;        // By layer.
  PrecisionStrategy strategy_;
  Selection safest_;
  Selection linked_;
  Selection cheapest_;
  double cheapest_cost_ = 0;
};

}  // namespace assay
