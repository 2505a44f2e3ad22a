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

/// Spells out, in `graph` as it was imported, each node that the plan quantises, in the dialect of
/// the plan's runtime. The nodes that those replace are left for the caller to drop. Returns the
/// oldest opset that has the new nodes. Throws InputError if the plan lacks a layer's weights.
int write_plan_nodes(Graph& graph, FileFacts& facts, const Plan& plan);

/// No file is raised to an opset before this one, from which most operators have today's form.
inline constexpr int kLeastRaisedOpset = 13;

/// Rewrites those of the file's nodes whose operators changed their form after opset `from` and by
/// opset `to`, and leaves the others alone.
void raise_opset(Graph& graph, FileFacts& facts, int from, int to);

}  // namespace assay

namespace onnx {
class ModelProto;
}

namespace assay {

/// Turns `model`, from which `file` was imported, into `edited`. Nodes and weights that both have
/// are kept as they are, those that the edit has left unread are dropped, and equal new constants
/// are stored once. Each node's name is given by `name_of`, if there is one.
void edit_model(onnx::ModelProto& model, const Graph& file, Graph edited,
                std::string (*name_of)(const Node&) = nullptr);

}  // namespace assay
