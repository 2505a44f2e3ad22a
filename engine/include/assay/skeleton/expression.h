#pragma once

#include <memory>
#include <span>
#include <vector>

#include "assay/graph/graph.h"

namespace assay {

/// One step of the computation behind a SkeletonSlot: an input, a constant, or a node.
struct Expression {
  /// One output of an earlier expression. A null `source` is an input that is left out.
  struct Result {
    std::shared_ptr<const Expression> source{};
    size_t index = 0;
  };

  Expression() = default;
  Expression(const Expression&) = delete;
  Expression& operator=(const Expression&) = delete;
  ~Expression();

  std::optional<Node> node;  ///< Empty for a leaf. Its `inputs` are replaced by `arguments`.
  mutable std::vector<Result> arguments;  // Mutable only so that the destructor can unlink them.
  std::vector<Layout> layouts;            ///< Of its outputs.
  /// Of its outputs, where they follow from constants and shapes.
  std::vector<std::optional<Tensor>> constants;
};

Expression::Result input_expression(const Layout& layout);

Expression::Result constant_expression(const Tensor& constant);

/// Applies a node, checking at once that its arguments fit. Throws InputError if they do not.
std::shared_ptr<const Expression> node_expression(Node node,
                                                  std::vector<Expression::Result> arguments);

/// The graph that computes `outputs` from `inputs`. Throws InputError if an input is not a leaf
/// or is listed twice, or if the outputs need one that is not listed.
Graph expression_graph(std::span<const Expression::Result> inputs,
                       std::span<const Expression::Result> outputs);

}  // namespace assay
