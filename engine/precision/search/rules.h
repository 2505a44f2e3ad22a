#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/graph/graph_summary.h"
#include "assay/precision/evidence/evidence.h"

namespace assay {

/// What the caller asks of a plan.
struct PrecisionRules {
  PrecisionCriteria criteria{};
  PrecisionStrategy strategy{};
  std::map<std::string, PrecisionProfile> operation_profiles{};  ///< By operator type.
  std::vector<SchemePin> pins{};
  /// By the name of an output: its budget, in place of the criteria's.
  std::map<std::string, double> output_budgets{};
  /// Whether the plan will be exported, so that it must not make the file larger.
  bool is_exported = false;

  /// Throws InputError for a figure out of range, a pin that matches none of `graph`'s nodes, or a
  /// budget for an output that it lacks. With `evidence`, also for a pin that fixes nothing.
  void validate(const GraphSummary& graph, const Evidence* evidence = nullptr) const;
  double budget_of(const std::string& output) const;
};

/// Which options the search may give a node, and why not others.
struct Permission {
  enum class Reason { Strategy, NoIntegerForm, Pinned, SensitiveType };

  Reason reason = Reason::Strategy;
  /// The best option of each allowed form, with its priority as a share of the highest.
  std::map<size_t, double> priorities{};
};

/// One for each of the nodes. Throws InputError if a layer has none of the allowed schemes.
std::vector<Permission> permissions(const Evidence& evidence, const PrecisionRules& rules);

/// What each judged part of the outputs may lose.
class LossBudget {
 public:
  LossBudget(const Evidence& evidence, const PrecisionRules& rules);

  const std::vector<double>& parts() const { return parts_; }
  /// Whether no output may lose anything, which only fp32 can promise.
  bool is_zero() const;
  /// The largest share of its budget that any part loses.
  double share_spent(const MeasuredLoss& loss) const;
  /// The same for the upper bounds, which are what must fit.
  double share_at_risk(const MeasuredLoss& loss) const;

 private:
  double largest_share(const MeasuredLoss& loss, double LossEstimate::* amount) const;

  std::vector<double> parts_;
};

}  // namespace assay
