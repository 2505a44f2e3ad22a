#pragma once

#include <string>
#include <vector>

#include "experiments/studies/experiment/comparison.h"

// A comparison in words, for the terminal, the window and reports alike.

namespace assay {

/// Cells that are ready to show. A heading that starts with '>' is over numbers.
struct ShownTable {
  std::vector<std::string> headings{};
  std::vector<std::vector<std::string>> rows{};
};

/// How many trials are done, and the range of each study's first measure.
std::string comparison_finding(const Comparison& comparison);

/// A sentence that names each trial that is not done, and says why.
std::vector<std::string> trial_problems(const Comparison& comparison);

/// A row for each group, with the mean and standard deviation of each measure.
ShownTable summary_table(const StudySummary& study);

/// The same for each layer, policy, optimiser or tensor of each group.
ShownTable item_table(const StudySummary& study);

}  // namespace assay
