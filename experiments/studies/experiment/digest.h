#pragma once

#include <string>
#include <vector>

#include "experiments/studies/experiment/measure.h"
#include "experiments/studies/result_file.h"
#include "experiments/studies/table.h"

namespace assay {

/// What comparisons and reports need of any study's result.
struct Digest {
  Provenance provenance{};
  std::string finding{};            ///< A few sentences.
  std::vector<Measure> measures{};  ///< The one that matters most comes first.
  Table table{};                    ///< As the study's own CSV report.
};

/// Takes what load_result() returned. Throws InputError if it is damaged, or no study's result.
Digest digest_of(const Json& result);

}  // namespace assay
