#pragma once

#include <vector>

#include "assay/graph/graph.h"
#include "assay/graph/graph_summary.h"

namespace assay {

/// What an edit must know of a file's values, and the file need not state.
class FileFacts {
 public:
  /// `file` is as imported, and must outlive this.
  explicit FileFacts(const Graph& file);

  /// For each value, ONNX's code for its type, provided that it is some kind of float. What it
  /// gives for other values means nothing.
  const std::vector<int>& float_types() const { return float_types_; }
  /// Of a node's first output; 0 where open dimensions hide it.
  int rank_of(NodeId node);

 private:
  const Graph& file_;
  std::vector<int> float_types_;
  std::optional<GraphSummary> summary_;
};

}  // namespace assay
