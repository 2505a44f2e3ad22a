#include "gui/figures/graph_folding.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

namespace assay::gui {
namespace {

// Fewer kernels than this are two screens at most, and are easier to read whole.
constexpr int kLargeGraphKernels = 24;
// Nine rows of two boxes: the graph's panel at 1366×768, at the least zoom that is comfortable.
constexpr QSizeF kLaptopRoom{500, 680};
// Each try walks the whole graph, and the room is full long before.
constexpr int kMostFittingTries = 24;
// Opening such a block level by level would take more clicks than it spares reading.
constexpr int kSmallBlockBoxes = 30;
// A graph of one column has room for longer titles and strips.
constexpr QSizeF kWideBoxSize{320, GraphDiagram::kBoxSize.height()};

bool fitsLaptop(const GraphLayout& layout) {
  return layout.bounds.width() <= kLaptopRoom.width() &&
         layout.bounds.height() <= kLaptopRoom.height();
}

void setInside(const GraphBlocks& blocks, int block, Fold fold, Folds& folds) {
  const int end = blocks.all[block].end;
  for (size_t inner = block + 1; inner < folds.size() && blocks.all[inner].begin < end; ++inner) {
    folds[inner] = fold;
  }
}

/// What a block keeps when nodes are fused in another way: its first layer, how many layers it has,
/// and its copies. One with no layers has its first node, and inputs and outputs their title.
using BlockIdentity = std::tuple<NodeId, int, size_t, QString>;

BlockIdentity identityOf(const FoldableGraph& graph, int block) {
  std::pair first(true, std::numeric_limits<NodeId>::max());
  int layers = 0;
  for (const int index : graph.blocks().boxesOf(block)) {
    const DiagramBox& box = graph.whole()->boxes[index];
    if (!box.node) return {0, 0, 0, graph.labelOf(block)};
    first = std::min(first, {!box.isLayer, *box.node});
    layers += box.isLayer ? 1 : 0;
  }
  return {first.second, layers, graph.blocks().all[block].copyStarts.size(), {}};
}

}  // namespace

FoldableGraph::FoldableGraph(const GraphSummary& graph)
    : whole_(std::make_shared<const GraphDiagram>(graph)), blocks_(*whole_) {
  unfoldWhileItFits();
}

QString FoldableGraph::labelOf(int block) const {
  const GraphBlock& named = blocks_.all[block];
  return named.title +
         (named.copyStarts.empty() ? "" : QString(" ×%1").arg(named.copyStarts.size()));
}

bool FoldableGraph::isLarge() const {
  const auto isKernel = [](const DiagramBox& box) { return box.node.has_value(); };
  return std::ranges::count_if(whole_->boxes, isKernel) >= kLargeGraphKernels;
}

Folds FoldableGraph::opening(Folds folds, int block) const {
  const GraphBlock& opened = blocks_.all[block];
  const bool through = opened.copyStarts.empty() && opened.size() <= kSmallBlockBoxes;
  setInside(blocks_, block, through ? Fold::Flat : Fold::Folded, folds);
  folds[block] = Fold::Opened;
  return folds;
}

Folds FoldableGraph::folding(Folds folds, int block) const {
  setInside(blocks_, block, Fold::Folded, folds);
  folds[block] = Fold::Folded;
  return folds;
}

Folds FoldableGraph::revealing(Folds folds, NodeId node) const {
  while (hides(folds, node)) {
    int outermost = 0;
    for (auto block = innermostOf(node); block; block = blocks_.all[*block].parent) {
      if (folds[*block] == Fold::Folded) outermost = *block;
    }
    folds = opening(std::move(folds), outermost);
  }
  return folds;
}

Folds FoldableGraph::matching(const FoldableGraph& other, const Folds& folds) const {
  // A block and one inside it can have the same layers. Both lists have the outer one first.
  std::multimap<BlockIdentity, Fold> known;
  for (int block = 0; block < std::ssize(folds); ++block) {
    known.emplace(identityOf(other, block), folds[block]);
  }
  Folds matched = flat();
  for (int block = 0; block < std::ssize(matched); ++block) {
    const BlockIdentity identity = identityOf(*this, block);
    const auto wasHidden = [&](int box) {
      return whole_->boxes[box].node && other.hides(folds, *whole_->boxes[box].node);
    };
    if (const auto same = known.lower_bound(identity);
        same != known.end() && same->first == identity) {
      matched[block] = known.extract(same).mapped();
    } else if (std::ranges::all_of(blocks_.boxesOf(block), wasHidden)) {
      matched[block] = Fold::Folded;
    }
  }
  return matched;
}

bool FoldableGraph::hides(const Folds& folds, NodeId node) const {
  for (auto block = innermostOf(node); block; block = blocks_.all[*block].parent) {
    if (folds[*block] == Fold::Folded) return true;
  }
  return false;
}

bool FoldableGraph::needsLayout(const Folds& folds) const {
  return folds != fitting_ && std::ranges::count(folds, Fold::Folded) > 0;
}

FoldedGraph FoldableGraph::drawn(const Folds& folds) const {
  return folds == fitting_ ? fitted_ : layOut(folds);
}

std::vector<std::optional<int>> FoldableGraph::foldedAround(const Folds& folds) const {
  std::vector<std::optional<int>> around(whole_->boxes.size());
  for (int block = 0; block < std::ssize(folds); ++block) {
    const std::span<const int> boxes = blocks_.boxesOf(block);
    if (folds[block] != Fold::Folded || around[boxes.front()]) continue;
    for (const int box : boxes) around[box] = block;
  }
  return around;
}

std::optional<int> FoldableGraph::innermostOf(NodeId node) const {
  const std::optional<int> box = whole_->boxOfNode.at(node);
  return box ? blocks_.innermost[*box] : std::nullopt;
}

DiagramBox FoldableGraph::foldedBox(int block) const {
  const GraphBlock& folded = blocks_.all[block];
  const std::span<const int> parts = blocks_.boxesOf(block);
  const std::vector<DiagramBox>& boxes = whole_->boxes;
  DiagramBox box{.title = folded.title, .name = folded.scope, .block = block};
  if (!boxes[parts.front()].node) {
    for (const int port : parts) box.name += (port == parts.front() ? "" : ", ") + boxes[port].name;
    const auto differ = [&](int a, int b) { return boxes[a].shape != boxes[b].shape; };
    if (std::ranges::adjacent_find(parts, differ) == parts.end()) box.shape = boxes[parts[0]].shape;
    return box;
  }
  const DiagramBox& foremost = boxes[std::ranges::max(parts, {}, [&](int part) {
    return std::tuple(!boxes[part].problem.isEmpty(), boxes[part].isLayer, boxes[part].macs);
  })];
  box.node = foremost.node;
  box.problem = foremost.problem;
  box.isLayer = foremost.isLayer;
  box.shape = folded.shape;
  box.untaken = std::ranges::all_of(parts, [&](int part) { return boxes[part].untaken; });
  box.copies = std::max(static_cast<int>(folded.copyStarts.size()), 1);
  for (int place = folded.begin, copy = 0; place < folded.end; ++place) {
    if (copy + 1 < box.copies && place == folded.copyStarts[copy + 1]) ++copy;
    const DiagramBox& part = boxes[blocks_.order[place]];
    box.members.push_back(*part.node);
    box.kernels.push_back({*part.node, part.isLayer, copy});
    box.macs += part.macs;
  }
  return box;
}

FoldedGraph FoldableGraph::layOut(const Folds& folds) const {
  std::vector<int> drawnBox(whole_->boxes.size());
  if (std::ranges::count(folds, Fold::Folded) == 0) {
    std::iota(drawnBox.begin(), drawnBox.end(), 0);
    return {whole_, bracketsOf(folds, whole_->layout, drawnBox)};
  }
  const std::vector<std::optional<int>> around = foldedAround(folds);
  const auto diagram = std::make_shared<GraphDiagram>();
  for (const int box : blocks_.order) {
    if (!around[box]) {
      diagram->boxes.push_back(whole_->boxes[box]);
    } else if (box == blocks_.boxesOf(*around[box]).front()) {
      diagram->boxes.push_back(foldedBox(*around[box]));
    }
    drawnBox[box] = static_cast<int>(diagram->boxes.size()) - 1;
  }
  diagram->boxOfNode = whole_->boxOfNode;
  for (std::optional<int>& box : diagram->boxOfNode) {
    if (box) box = drawnBox[*box];
  }
  std::set<Edge> distinct;
  for (const Route& route : whole_->layout.routes) {
    const Edge edge{drawnBox[route.edge.from], drawnBox[route.edge.to]};
    if (edge.from != edge.to) distinct.insert(edge);
  }
  const std::vector<Edge> edges(distinct.begin(), distinct.end());
  const int count = static_cast<int>(diagram->boxes.size());
  diagram->layout = layOutGraph(count, edges, GraphDiagram::kBoxSize);
  if (diagram->layout.bounds.width() < kWideBoxSize.width()) {
    diagram->layout = layOutGraph(count, edges, kWideBoxSize);
  }
  return {diagram, bracketsOf(folds, diagram->layout, drawnBox)};
}

std::vector<Bracket> FoldableGraph::bracketsOf(const Folds& folds, const GraphLayout& layout,
                                               const std::vector<int>& drawnBox) const {
  const std::vector<std::optional<int>> around = foldedAround(folds);
  std::vector<Bracket> brackets;
  for (int block = 0; block < std::ssize(folds); ++block) {
    const std::span<const int> boxes = blocks_.boxesOf(block);
    if (folds[block] != Fold::Opened || around[boxes.front()].value_or(block) < block) continue;
    QRectF extent;
    for (const int box : boxes) extent |= layout.boxes[drawnBox[box]];
    Bracket bracket{block, labelOf(block), extent.top(), extent.bottom()};
    for (const Bracket& other : brackets) {
      if (other.top < bracket.bottom && bracket.top < other.bottom) {
        bracket.lane = std::max(bracket.lane, other.lane + 1);
      }
    }
    brackets.push_back(bracket);
  }
  return brackets;
}

void FoldableGraph::unfoldWhileItFits() {
  fitting_.assign(blocks_.all.size(), Fold::Folded);
  fitted_ = layOut(fitting_);
  std::set<int> tried;
  while (std::ssize(tried) < kMostFittingTries) {
    const DiagramBox* largest = nullptr;
    for (const DiagramBox& box : fitted_.diagram->boxes) {
      // A block with no layer holds no choice, and would only add clutter.
      if (!box.block || !box.isLayer || tried.contains(*box.block)) continue;
      if (blocks_.all[*box.block].kind == GraphBlock::Kind::Repeat) continue;
      if (largest == nullptr || box.members.size() > largest->members.size()) largest = &box;
    }
    if (largest == nullptr) return;
    Folds folds = fitting_;
    folds[*largest->block] = Fold::Flat;
    tried.insert(*largest->block);
    FoldedGraph trial = layOut(folds);
    if (!fitsLaptop(trial.diagram->layout)) continue;
    fitting_ = std::move(folds);
    fitted_ = std::move(trial);
  }
}

}  // namespace assay::gui
