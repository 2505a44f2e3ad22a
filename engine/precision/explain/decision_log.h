#pragma once

// What users read is the log of the search and the race, put into words: for each node
// (node_reasons), and for the whole plan (finding). Nothing here decides anything.

#include "assay/precision/check/more_samples.h"
#include "assay/precision/search/plan_model.h"

namespace assay {

struct DecisionLog {
  std::vector<Permission> allowed;
  std::vector<Entrant> entrants;
  size_t chosen = 0;
  /// For each node and option, why the search would not put it in the chosen plan.
  std::vector<std::vector<Objection>> objections{};
  std::vector<double> confidences{};  ///< By node. Empty if there were no samples.
  std::optional<UnprovenPlan> unproven{};

  const Entrant& winner() const { return entrants[chosen]; }
};

/// Why an entrant lost, as a clause such as "it is over the budget". Empty for the winner.
std::string describe_fate(const Entrant& entrant, const DecisionLog& log);

}  // namespace assay
