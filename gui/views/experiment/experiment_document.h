#pragma once

#include <memory>

#include "experiments/studies/experiment/comparison_text.h"

namespace assay::gui {

/// Everything that the experiment view shows. A large one takes a while, so make it in a job.
struct ExperimentDocument {
  using Pointer = std::shared_ptr<const ExperimentDocument>;
  static Pointer of(Comparison comparison);

  Comparison comparison;
  std::string finding{};
  ShownTable trials{};  ///< A row for each of the comparison's.
  std::vector<StudySummary> studies{};
  std::vector<ShownTable> summaries{};  ///< These two have one for each study.
  std::vector<ShownTable> details{};
};

}  // namespace assay::gui
