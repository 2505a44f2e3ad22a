#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/graph/graph_summary.h"
#include "engine/precision/evidence/evidence.h"

namespace assay {

/// Which options the search may give a node, and why not others.
struct Permission {
  enum class Reason { Strategy, NoIntegerForm, Pinned, SensitiveType, Picked };

  Reason reason = Reason::Strategy;
  /// The best option of each allowed form, with its priority as a share of the highest.
  std::map<size_t, double> priorities{};
};

/// One for each of the nodes. Throws InputError if a layer has none of the allowed schemes.
std::vector<Permission> permissions(const Evidence& evidence, const PrecisionRules& rules);

/// The same, if each node may have only the scheme that the rules' pick gives it.
std::vector<Permission> picked_permissions(const Evidence& evidence, const PrecisionRules& rules);

/// A plan by size is not asked to be faster, unless the criteria ask for more than the default.
inline bool is_too_slow(const Evidence& evidence, const PrecisionCriteria& criteria,
                        double speedup) {
  return speedup < criteria.min_speedup && (!evidence.is_sized() || criteria.min_speedup != 1);
}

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
