#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "assay/graph/graph_summary.h"
#include "experiments/studies/study.h"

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

void fields(OptionList& list, InspectOptions& options);
void fields(Fields& f, InspectResult& result);
void describe(Document& document, const InspectResult& result);

}  // namespace assay
