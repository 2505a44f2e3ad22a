#pragma once

#include <memory>

#include "gui/figures/graph_blocks.h"

namespace assay::gui {

enum class Fold {
  Flat,    ///< Drawn as if there were no block.
  Opened,  ///< The same, with a bracket beside it by which to fold it again.
  Folded,
};

using Folds = std::vector<Fold>;  ///< By block.

/// The extent of an opened block, in its layout's coordinates.
struct Bracket {
  int block = 0;
  QString title;
  double top = 0;
  double bottom = 0;
  int lane = 0;  ///< Brackets that overlap have different lanes, the outer block the lower one.
};

struct FoldedGraph {
  std::shared_ptr<const GraphDiagram> diagram;
  std::vector<Bracket> brackets{};  ///< Outer blocks first.
};

/// A model's diagram, its blocks, and how it looks with any of them folded. It never changes, so
/// threads can share it.
class FoldableGraph {
 public:
  /// Takes a while for a large graph, so build it in a job.
  explicit FoldableGraph(const GraphSummary& graph);

  const std::shared_ptr<const GraphDiagram>& whole() const { return whole_; }
  const GraphBlocks& blocks() const { return blocks_; }
  /// A block's title, with its number of copies.
  QString labelOf(int block) const;

  /// Whether it is long enough to be shown folded at first.
  bool isLarge() const;
  Folds flat() const { return Folds(blocks_.all.size(), Fold::Flat); }
  /// Folded as far as it takes to fit a laptop's screen. Repeats stay folded even if there is room.
  const Folds& fitting() const { return fitting_; }

  /// `folds` with one block opened. A small block opens right through, and a large one by a level.
  Folds opening(Folds folds, int block) const;
  Folds folding(Folds folds, int block) const;
  /// `folds` with every block around the node opened.
  Folds revealing(Folds folds, NodeId node) const;
  /// The nearest match to `folds`, which are of another diagram of the same nodes.
  Folds matching(const FoldableGraph& other, const Folds& folds) const;
  bool hides(const Folds& folds, NodeId node) const;

  /// Whether drawn() has a layout to make, and so belongs in a job.
  bool needsLayout(const Folds& folds) const;
  FoldedGraph drawn(const Folds& folds) const;

 private:
  /// By box, the outermost folded block around it.
  std::vector<std::optional<int>> foldedAround(const Folds& folds) const;
  std::optional<int> innermostOf(NodeId node) const;
  DiagramBox foldedBox(int block) const;
  FoldedGraph layOut(const Folds& folds) const;
  std::vector<Bracket> bracketsOf(const Folds& folds, const GraphLayout& layout,
                                  const std::vector<int>& drawnBox) const;
  void unfoldWhileItFits();

  std::shared_ptr<const GraphDiagram> whole_;
  GraphBlocks blocks_;
  Folds fitting_;
  FoldedGraph fitted_;
};

}  // namespace assay::gui
