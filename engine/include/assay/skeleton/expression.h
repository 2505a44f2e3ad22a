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

}  // namespace assay
