#pragma once

#include <map>
#include <string>
#include <vector>

#include "assay/precision/precision_analysis.h"

namespace assay {

/// Whether the search may choose a layer's scheme, and if not, why.
enum class Standing {
  Free,
  NoInt8Form,
  PinnedFp32,
  PinnedInt8,
  Int8Forbidden,
  Fp32Forbidden,
  SensitiveType,
  Slower,
  WithinNoise,  ///< The times cannot be told apart, and the strategy prefers fp32.
  OverBudget,   ///< On its own.
  NotWorthIt,   ///< By the strategy's weights.
};

constexpr bool forces_int8(Standing standing) {
  return standing == Standing::PinnedInt8 || standing == Standing::Fp32Forbidden;
}

/// Whether measurements, and not the caller or the kernels, decide the layer's scheme.
constexpr bool is_open(Standing standing) {
  return standing == Standing::Free || standing >= Standing::Slower;
}

/// What the caller asks of a plan.
struct PrecisionRules {
  PrecisionCriteria criteria{};
  PrecisionStrategy strategy{};
  std::map<std::string, PrecisionProfile> operation_profiles{};  ///< By operator type.
  std::vector<SchemePin> pins{};

  /// Throws InputError for a figure out of range, or a pin that matches none of `graph`'s layers.
  void validate(const GraphSummary& graph) const;
};

/// One for each of the analysis's layers. Throws InputError for a pin that none can honour.
std::vector<Standing> standings(const PrecisionAnalysis& analysis, const PrecisionRules& rules);

}  // namespace assay
