#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "assay/graph/plan.h"
#include "assay/kernels/convolution_geometry.h"
#include "assay/tensor/layout.h"

namespace assay {

/// Whether nodes of this type may be given a scheme.
inline bool is_layer_op(std::string_view op) {
  return op.starts_with("Conv") || op == "MatMul" || op == "Gemm";
}

/// What a layer costs, and what decides the ways in which it can run.
struct NodeWork {
  int64_t macs = 0;
  std::optional<ConvolutionGeometry> geometry{};  ///< Of a Conv or a ConvTranspose.
  std::string int8_obstacle{};                    ///< Why it has no int8 form; empty if it has one.
};

/// One of the file's nodes, as users see it.
struct NodeSummary {
  NodeId id = 0;
  std::string name;
  std::string op;
  /// An entry is empty where a symbolic dimension or an unsupported node hides the shape.
  std::vector<std::optional<Shape>> output_shapes;
  std::optional<int64_t> macs;       ///< Multiply-accumulates in one run; empty where unknown.
  std::vector<NodeId> predecessors;  ///< The nodes whose outputs it reads, each once.
  std::string problem;               ///< Why Assay cannot run it; empty if it can.
  bool folded = false;               ///< Worked out when compiling, so it never runs.
  bool untaken = false;              ///< In a branch that inputs of these shapes never take.
  std::optional<NodeId> fused_into;  ///< The node whose kernel does its work.
  std::optional<NodeId> parent;      ///< The node whose subgraph it is in.
  /// Of a Conv or ConvTranspose whose shapes are known. Saved results leave it out.
  std::optional<ConvolutionGeometry> geometry;
  /// As the file has them, for reading. Long ones are cut short.
  std::map<std::string, std::string> attributes;
  /// Of a layer or an embedding table whose weights are constant, as the file has them.
  std::string weights_name;
  std::optional<Shape> weights_shape;
  std::string kind;                   ///< Of a convolution, such as "depthwise 3x3" or "pointwise".
  std::optional<Scheme> file_scheme;  ///< Set if the file has quantised it.
  /// Whether it only quantises, dequantises or scales for another node, in whose box it is drawn.
  bool converts = false;

  bool is_table() const { return op == "Gather" && weights_shape && !folded; }
  /// Whether it is that, or has MACs, or may have where its shapes are known.
  bool is_layer() const {
    return macs > 0 || ((!macs || untaken) && is_layer_op(op)) || is_table();
  }
};

/// An input or output of the model.
struct PortSummary {
  std::string name;
  std::string type;           ///< Such as "float32 1x3x224x224".
  std::vector<NodeId> nodes;  ///< An input's readers, or an output's maker.
};

/// Everything needed to list or draw a model without its file.
struct GraphSummary {
  std::vector<NodeSummary> nodes;  ///< Indexed by NodeId.
  std::vector<PortSummary> inputs;
  std::vector<PortSummary> outputs;
  std::vector<std::string> unsupported_ops;  ///< Sorted, each once.
  std::vector<std::string> notes;            ///< Sentences on what was assumed.
};

}  // namespace assay
