#pragma once

#include <map>
#include <string>
#include <vector>

#include "assay/precision/precision_analysis.h"

namespace assay {

/// What the caller asks of a plan.
struct PrecisionRules {
  PrecisionCriteria criteria{};
  PrecisionStrategy strategy{};
  std::map<std::string, PrecisionProfile> operation_profiles{};  ///< By operator type.
  std::vector<SchemePin> pins{};
  /// By the name of an output: its budget, in place of the criteria's.
  std::map<std::string, double> output_budgets{};

  /// Throws InputError for a figure out of range, a pin that matches none of `graph`'s layers, or a
  /// budget for an output that it lacks.
  void validate(const GraphSummary& graph) const;
  double budget_of(const std::string& output) const;
};

/// Which schemes the search may give a layer, and why not others.
struct Standing {
  enum class Reason { Strategy, NoIntegerForm, Pinned, SensitiveType };

  Reason reason = Reason::Strategy;
  /// The allowed schemes, with their priorities as shares of the highest.
  std::map<Scheme, double> priorities{};
};

/// One for each of the analysis's layers. Throws InputError for a pin that none can honour.
std::vector<Standing> standings(const PrecisionAnalysis& analysis, const PrecisionRules& rules);

/// What each judged part of the outputs may lose.
class LossBudget {
 public:
  LossBudget(const PrecisionAnalysis& analysis, const PrecisionRules& rules);

  const std::vector<double>& parts() const { return parts_; }
  /// Whether no output may lose anything, which only fp32 can promise.
  bool is_zero() const;
  /// The largest share of its budget that any part loses.
  double share_spent(const MeasuredLoss& loss) const;
  /// The same with the margin for other samples.
  double share_at_risk(const MeasuredLoss& loss) const;

 private:
  double largest_share(const MeasuredLoss& loss, double (*amount)(const LossEstimate&)) const;

  std::vector<double> parts_;
};

/// The least budget that a loss on the search samples is trusted to keep on others.
double with_margin(const LossEstimate& loss);

}  // namespace assay
