#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "assay/graph/graph_summary.h"
#include "experiments/studies/result_file.h"

namespace assay {

struct InspectOptions {
  RunOptions run{};
  std::filesystem::path model{};
  std::map<std::string, Shape> shapes{};  ///< By input name, for symbolic dimensions.
};

struct InspectResult {
  Provenance provenance;
  GraphSummary graph;
};

/// Lists a model's nodes, even if it cannot run. Throws InputError for a broken file.
InspectResult run_inspect(const InspectOptions& options);

Json to_json(const InspectResult& result);

}  // namespace assay
