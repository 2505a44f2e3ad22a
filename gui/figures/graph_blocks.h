#pragma once

// How a large graph divides into blocks that can be folded.
//
// The path through the most layers is the graph's trunk. Where its operators repeat, so does the
// model: side branches, such as a shortcut's projection, go with the part of the trunk that they
// feed, and need not match. What lies between repeats is divided by name scope, or else where few
// values cross. Each block is then divided in the same way.

#include <span>

#include "gui/figures/graph_diagram.h"

namespace assay::gui {

struct GraphBlock {
  enum class Kind {
    Plain,
    Repeat,  ///< Copies whose outputs have one shape. Its parts are the copies.
    Stages,  ///< Copies whose shape changes now and then. Its parts are a Repeat for each shape.
  };

  int begin = 0;  ///< Its boxes are these of GraphBlocks::order.
  int end = 0;
  Kind kind = Kind::Plain;
  std::vector<int> copyStarts{};  ///< In the same order. Empty if it is plain.
  std::optional<int> parent{};
  QString title{};
  QString scope{};  ///< The name scope that its boxes share, if any.
  QString shape{};  ///< Of what it passes on along the trunk.

  int size() const { return end - begin; }
};

struct GraphBlocks {
  /// The time grows about linearly with the graph.
  explicit GraphBlocks(const GraphDiagram& whole);

  std::span<const int> boxesOf(int block) const {
    return std::span(order).subspan(all[block].begin, all[block].size());
  }

  /// Every box, after those that feed it. A block is one stretch of this, so no path leaves a block
  /// and enters it again, and folding makes no cycle.
  std::vector<int> order;
  std::vector<GraphBlock> all;                ///< Each is followed by the blocks inside it.
  std::vector<std::optional<int>> innermost;  ///< By box.
};

}  // namespace assay::gui
