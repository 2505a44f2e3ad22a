#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/graph/graph.h"
#include "assay/graph/graph_summary.h"

namespace assay {

/// Layouts for a graph's inputs when there are no samples.
struct AssumedLayouts {
  std::vector<std::optional<Layout>> layouts;  ///< Empty for an input whose shape is still open.
  std::vector<std::string> notes;              ///< Sentences on what was assumed, or is missing.

  /// Throws an InputError that says which shape to give.
  std::vector<Layout> require_all() const;
};

/// Takes shapes from `given`, by input name, and else from the model, where an open first axis
/// counts as a batch of 1. Throws InputError for a name or shape that the model does not take.
AssumedLayouts assume_layouts(const Graph& graph, const std::map<std::string, Shape>& given);

/// Such as `"image", "mask"`.
std::string quoted_input_names(const Graph& graph);

/// Describes an imported graph: shapes, MACs, and what compiling would fold and fuse. It goes as
/// far as it can past open shapes and nodes that cannot run, and packs no weights.
GraphSummary summarize(const Graph& graph, const AssumedLayouts& inputs);

}  // namespace assay
