#include "gui/views/graph_panel.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QMenu>
#include <QTimer>
#include <algorithm>
#include <utility>

#include "gui/figures/figure_text.h"
#include "gui/figures/graph_guides.h"
#include "gui/views/dialogs.h"

namespace assay::gui {
namespace {

bool hasEveryWord(const DiagramBox& box, const QStringList& words) {
  return std::ranges::all_of(words, [&](const QString& word) {
    const auto has = [&](const QString& text) { return text.contains(word, Qt::CaseInsensitive); };
    return has(box.name) || has(box.title) || std::ranges::any_of(box.fused, has);
  });
}

// So few boxes are two screens at most, and the overview's width is better given to them.
constexpr size_t kMostBoxesWithNoOverview = 18;

/// Whether they are of one model, though its nodes may be fused in other ways.
bool haveSameNodes(const GraphDiagram& a, const GraphDiagram& b) {
  if (a.boxOfNode.size() != b.boxOfNode.size()) return false;
  return std::ranges::all_of(a.boxes, [&](const DiagramBox& box) {
    const std::optional<int> other = box.node ? b.boxOfNode[*box.node] : std::nullopt;
    return !other || b.boxes[*other].node != box.node || b.boxes[*other].name == box.name;
  });
}

/// The node by which a block keeps its place on the screen as it opens or folds.
std::optional<NodeId> firstNodeOf(const FoldableGraph& graph, int block) {
  const GraphDiagram& whole = *graph.whole();
  const auto topOf = [&](int box) { return whole.layout.boxes[box].top(); };
  return whole.boxes[std::ranges::min(graph.blocks().boxesOf(block), {}, topOf)].node;
}

struct LaidOut {
  Folds folds;
  Folds shownFolds;
  FoldedGraph drawn;
};

}  // namespace

GraphPanel::GraphPanel(JobRunner& jobs)
    : Panel("Graph"),
      layout_(jobs),
      gutter_(new GraphGutter(*canvas_)),
      overview_(new GraphOverview(*canvas_)) {
  body().addWidget(layOutRow(new QWidget, {gutter_, {canvas_, 1}, overview_}, 0), 1);
  body().addWidget(layOutRow(legendRow_, {{new GraphLegend(*canvas_), 1}}, 0, {0, 0, 4, 0}));

  query_->setToolTip("Find nodes by name or operator (Ctrl+F). Enter goes to the next.");
  addTool(count_);
  addTool(query_);
  find_->setShortcut(QKeySequence::Find);
  addFoldActions();
  addZoomActions();
  connectCanvas();

  connect(find_, &QAction::triggered, this, [this] {
    query_->setFocus();
    query_->selectAll();
  });
  connect(query_, &QLineEdit::textChanged, this, [this] {
    search();
    goToMatch(0);
  });
  connect(query_, &QLineEdit::returnPressed, this, [this] { goToMatch(1); });
  connect(&layout_, &JobSlot::failed, this, [this](const QString& cause) {
    showFailure(this, "The graph cannot be laid out.", cause);
  });
  enableFolding();
}

void GraphPanel::setPicture(std::shared_ptr<const FoldableGraph> graph,
                            std::map<NodeId, QString> tags) {
  if (!std::exchange(pictureIsNew_, true)) {
    QTimer::singleShot(0, this, [this] { pictureIsNew_ = false; });
  }
  const bool isKnown = graph == latest_;
  latest_ = std::move(graph);
  if (isKnown || (latest_ && graph_ && haveSameNodes(*latest_->whole(), *graph_->whole()))) {
    canvas_->setPicture(canvas_->picture().diagram, std::move(tags));
    if (!isKnown) layOut();
    return;
  }
  layout_.cancel();
  graph_ = latest_;
  selected_ = revealed_ = std::nullopt;
  seeksSelection_ = false;
  folds_.clear();
  if (graph_) folds_ = graph_->isLarge() ? graph_->fitting() : graph_->flat();
  shownFolds_ = folds_;
  const FoldedGraph drawn = graph_ ? graph_->drawn(folds_) : FoldedGraph();
  showGuides(drawn);
  canvas_->setPicture(drawn.diagram, std::move(tags));
  restoreMarks();
}

void GraphPanel::select(std::optional<NodeId> node) {
  if (std::exchange(selected_, node) != node && !pictureIsNew_) return reveal();
  canvas_->mark(node);
}

void GraphPanel::addLegendTool(QWidget* tool) { legendRow_->layout()->addWidget(tool); }

void GraphPanel::addZoomActions() {
  const auto addZoom = [this](const QString& text, const QString& symbol,
                              const QList<QKeySequence>& keys, void (GraphCanvas::*zoom)()) {
    QAction* action = addAction(text, canvas_, zoom);
    action->setIconText(symbol);
    action->setShortcuts(keys);
    addTool(action);
  };
  addZoom("Zoom Out", "−", {QKeySequence::ZoomOut}, &GraphCanvas::zoomOut);
  addZoom("Zoom In", "+", {QKeySequence::ZoomIn, Qt::CTRL | Qt::Key_Equal}, &GraphCanvas::zoomIn);
  addZoom("Fit to Window", "Fit", {Qt::CTRL | Qt::Key_0}, &GraphCanvas::fitToWindow);
}

void GraphPanel::addFoldActions() {
  fold_ = addAction("Fold the Node's Block", Qt::CTRL | Qt::Key_BracketLeft, this,
                    [this] { fold(blocksAroundSelection().front()); });
  unfold_ = addAction("Open the Block", Qt::CTRL | Qt::Key_BracketRight, this,
                      [this] { open(*canvas_->selectedBox()->block); });
  foldAll_ = addAction("Fold to Fit", Qt::CTRL | Qt::Key_G, this, [this] {
    canvas_->fitToWindow();
    setFolds(graph_->fitting());
  });
  unfoldAll_ = addAction("Open All Blocks", Qt::CTRL | Qt::SHIFT | Qt::Key_G, this,
                         [this] { setFolds(graph_->flat()); });
  auto* menu = new QMenu(this);
  menu->addActions({foldAll_, unfoldAll_, fold_, unfold_});
  addMenuTool("Fold", "Draw a repeated block, or a name scope, as one box", menu);
}

void GraphPanel::connectCanvas() {
  canvas_->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(canvas_, &QWidget::customContextMenuRequested, this, &GraphPanel::showMenu);
  connect(canvas_, &GraphCanvas::nodeClicked, this, &GraphPanel::pick);
  connect(canvas_, &GraphCanvas::pictureChanged, this, &GraphPanel::enableFolding);
  connect(canvas_, &GraphCanvas::nodeActivated, this, &GraphPanel::nodeActivated);
  connect(canvas_, &GraphCanvas::blockActivated, this, &GraphPanel::open);
  connect(gutter_, &GraphGutter::blockActivated, this, &GraphPanel::fold);
  connect(canvas_, &GraphCanvas::marginActivated, this, [this](double y) {
    std::optional<int> innermost;
    for (const Bracket& bracket : gutter_->brackets()) {
      if (bracket.top <= y && y <= bracket.bottom) innermost = bracket.block;
    }
    if (innermost) fold(*innermost);
  });
}

void GraphPanel::showMenu(QPoint pixel) {
  const DiagramBox* under = canvas_->boxAt(pixel);
  if (under != nullptr && under->node) pick(under->node);
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  if (canvas_->selectedBox() != nullptr) menuOpening(menu);
  menu->addSeparator();
  if (unfold_->isEnabled()) menu->addAction(unfold_);
  for (const int block : blocksAroundSelection()) {
    menu->addAction("Fold " + literalCaption(graph_->labelOf(block)), this,
                    [this, block, graph = graph_] {
                      if (graph == graph_) fold(block);  // An analysis may end while it is open.
                    });
  }
  menu->addActions({foldAll_, unfoldAll_});
  menu->popup(canvas_->mapToGlobal(pixel));
}

// The view answers by selecting the node. As that is then no change, a folded block stays folded.
void GraphPanel::pick(std::optional<NodeId> node) {
  selected_ = node;
  canvas_->mark(node);
  nodePicked(node);
}

void GraphPanel::reveal() {
  const bool hidden = graph_ && selected_ && graph_->hides(shownFolds_, *selected_);
  if (!hidden && !layout_.busy()) return canvas_->select(selected_);
  canvas_->mark(selected_);
  if (!selected_) return;
  revealed_ = selected_;
  seeksSelection_ = true;
  layOut(selected_);
}

std::vector<int> GraphPanel::blocksAroundSelection() const {
  const DiagramBox* box = canvas_->selectedBox();
  std::vector<int> around;
  if (box == nullptr || !box->node) return around;
  const GraphBlocks& blocks = graph_->blocks();
  std::optional<int> block = box->block ? blocks.all[*box->block].parent
                                        : blocks.innermost[*graph_->whole()->boxOfNode[*box->node]];
  for (; block; block = blocks.all[*block].parent) around.push_back(*block);
  return around;
}

void GraphPanel::open(int block) { setFolds(graph_->opening(shownFolds_, block), block); }

void GraphPanel::fold(int block) { setFolds(graph_->folding(shownFolds_, block), block); }

void GraphPanel::setFolds(Folds folds, std::optional<int> changed) {
  folds_ = std::move(folds);
  revealed_.reset();
  seeksSelection_ = false;
  layOut(changed ? firstNodeOf(*graph_, *changed) : std::nullopt, changed);
}

void GraphPanel::layOut(std::optional<NodeId> anchor, std::optional<int> changed) {
  const auto work = [from = graph_, to = latest_, folds = folds_, revealed = revealed_] {
    LaidOut made{folds, {}, {}};
    const bool untouched = from->isLarge() && folds == from->fitting();
    if (to != from) made.folds = untouched ? to->fitting() : to->matching(*from, folds);
    made.shownFolds = revealed ? to->revealing(made.folds, *revealed) : made.folds;
    made.drawn = to->drawn(made.shownFolds);
    return made;
  };
  const auto show = [this, to = latest_, anchor, changed](LaidOut made) {
    graph_ = to;
    folds_ = std::move(made.folds);
    shownFolds_ = std::move(made.shownFolds);
    showGuides(made.drawn);
    canvas_->rearrange(made.drawn.diagram, anchor);
    for (const Bracket& bracket : made.drawn.brackets) {
      if (bracket.block == changed) canvas_->scrollTo(bracket.top, bracket.bottom);
    }
    restoreMarks();
  };
  // With no block folded, or none but those that the graph opens with, the layout is at hand.
  const bool atHand = !graph_->needsLayout(folds_) && !revealed_;
  if (!atHand) return layout_.start(work, show);
  layout_.cancel();
  show(work());
}

void GraphPanel::showGuides(const FoldedGraph& drawn) {
  gutter_->setBrackets(drawn.brackets);
  overview_->setHidden(!drawn.diagram || drawn.diagram->boxes.size() <= kMostBoxesWithNoOverview);
  // Now, so that the canvas frames its next diagram in the width that is left to it.
  canvas_->parentWidget()->layout()->activate();
}

void GraphPanel::restoreMarks() {
  if (std::exchange(seeksSelection_, false)) {
    canvas_->select(selected_);
  } else {
    canvas_->mark(selected_);
  }
  search();
  enableFolding();
}

void GraphPanel::search() {
  const QStringList words = query_->text().split(' ', Qt::SkipEmptyParts);
  matches_.clear();
  count_->clear();
  if (!graph_ || words.isEmpty()) return canvas_->setFound(std::nullopt);
  std::set<int> found;
  for (const DiagramBox& box : graph_->whole()->boxes) {
    if (!box.node || !hasEveryWord(box, words)) continue;
    matches_.push_back(*box.node);
    found.insert(*canvas_->picture().diagram->boxOfNode[*box.node]);
  }
  const auto at = std::ranges::find(matches_, selected_);
  count_->setText(at == matches_.end()
                      ? QString("%1 found").arg(matches_.size())
                      : QString("%1 of %2").arg(at - matches_.begin() + 1).arg(matches_.size()));
  canvas_->setFound(std::move(found));
}

void GraphPanel::goToMatch(int step) {
  if (matches_.empty()) return;
  const auto at = std::ranges::find(matches_, selected_);
  const size_t index = at == matches_.end() ? 0 : (at - matches_.begin() + step) % matches_.size();
  count_->setText(QString("%1 of %2").arg(index + 1).arg(matches_.size()));
  pick(matches_[index]);
  reveal();
}

void GraphPanel::enableFolding() {
  const DiagramBox* box = canvas_->selectedBox();
  fold_->setEnabled(!blocksAroundSelection().empty());
  unfold_->setEnabled(box != nullptr && box->block);
  foldAll_->setEnabled(graph_ && shownFolds_ != graph_->fitting());
  unfoldAll_->setEnabled(std::ranges::count(shownFolds_, Fold::Folded) > 0);
}

}  // namespace assay::gui
