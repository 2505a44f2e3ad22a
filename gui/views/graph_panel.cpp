#include "gui/views/graph_panel.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QMenu>
#include <algorithm>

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

/// Innermost first.
QStringList foldableAround(const DiagramBox* box, const Scopes& foldable) {
  QStringList scopes;
  if (box == nullptr) return scopes;
  for (const QString& scope : box->scopes) {
    if (foldable.contains(scope)) scopes.prepend(scope);
  }
  return scopes;
}

}  // namespace

GraphPanel::GraphPanel(JobRunner& jobs) : Panel("Graph"), layout_(jobs) {
  body().addWidget(layOutRow(new QWidget, {{canvas_, 1}, new GraphOverview(*canvas_)}, 0), 1);
  body().addWidget(layOutRow(legendRow_, {{new GraphLegend(*canvas_), 1}}, 0, {0, 0, 4, 0}));

  query_->setToolTip("Find nodes by name or operator (Ctrl+F). Enter goes to the next.");
  addTool(count_);
  addTool(query_);
  find_->setShortcut(QKeySequence::Find);
  addFoldActions();
  addZoomActions();

  canvas_->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(canvas_, &QWidget::customContextMenuRequested, this, &GraphPanel::showMenu);
  connect(canvas_, &GraphCanvas::nodeClicked, this, &GraphPanel::nodePicked);
  connect(canvas_, &GraphCanvas::pictureChanged, this, &GraphPanel::enableFolding);
  connect(canvas_, &GraphCanvas::nodeActivated, this,
          [this] { unfold_->isEnabled() ? unfold_->trigger() : nodeActivated(); });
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

void GraphPanel::setPicture(std::shared_ptr<const GraphDiagram> whole,
                            std::map<NodeId, QString> tags) {
  tags_ = std::move(tags);
  if (whole == whole_) return canvas_->setPicture(canvas_->picture().diagram, tags_);
  const bool sameNodes =
      whole && whole_ && whole->boxOfNode == whole_->boxOfNode &&
      std::ranges::equal(whole->boxes, whole_->boxes, {}, &DiagramBox::name, &DiagramBox::name);
  whole_ = std::move(whole);
  if (!sameNodes) {
    foldable_ = whole_ ? foldableScopes(*whole_) : Scopes();
    folded_.clear();
    selected_.reset();
  }
  layOut();
}

void GraphPanel::select(std::optional<NodeId> node) {
  selected_ = node;
  canvas_->select(node);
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
  fold_ = addAction("Fold the Node's Scope", Qt::CTRL | Qt::Key_BracketLeft, this, [this] {
    setFolded(foldableAround(canvas_->selectedBox(), foldable_).front(), true);
  });
  unfold_ = addAction("Unfold the Group", Qt::CTRL | Qt::Key_BracketRight, this,
                      [this] { setFolded(canvas_->selectedBox()->name, false); });
  foldAll_ = addAction("Fold All Scopes", Qt::CTRL | Qt::Key_G, this, [this] {
    folded_ = foldable_;
    layOut();
  });
  unfoldAll_ = addAction("Unfold All", Qt::CTRL | Qt::SHIFT | Qt::Key_G, this, [this] {
    folded_.clear();
    layOut();
  });
  auto* menu = new QMenu(this);
  menu->addActions({foldAll_, unfoldAll_, fold_, unfold_});
  addMenuTool("Fold", "Draw the nodes of a name scope, such as block1/, as one box", menu);
}

void GraphPanel::showMenu(QPoint pixel) {
  const DiagramBox* under = canvas_->boxAt(pixel);
  if (under != nullptr && under->node) nodePicked(under->node);
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  if (canvas_->selectedBox() != nullptr) menuOpening(menu);
  menu->addSeparator();
  if (unfold_->isEnabled()) menu->addAction(unfold_);
  for (const QString& scope : foldableAround(canvas_->selectedBox(), foldable_)) {
    menu->addAction("Fold " + literalCaption(scope), this,
                    [this, scope] { setFolded(scope, true); });
  }
  menu->addActions({foldAll_, unfoldAll_});
  menu->popup(canvas_->mapToGlobal(pixel));
}

void GraphPanel::setFolded(const QString& scope, bool folded) {
  if (folded) {
    folded_.insert(scope);
  } else {
    folded_.erase(scope);
  }
  layOut();
}

void GraphPanel::layOut() {
  if (folded_.empty()) {
    layout_.cancel();
    return present(whole_);
  }
  layout_.start(
      [whole = whole_, folded = folded_] {
        return std::make_shared<const GraphDiagram>(foldScopes(*whole, folded));
      },
      [this](std::shared_ptr<const GraphDiagram> diagram) { present(std::move(diagram)); });
}

void GraphPanel::present(std::shared_ptr<const GraphDiagram> diagram) {
  canvas_->setPicture(std::move(diagram), tags_);
  canvas_->select(selected_);
  search();
  enableFolding();
}

void GraphPanel::search() {
  const QStringList words = query_->text().split(' ', Qt::SkipEmptyParts);
  matches_.clear();
  count_->clear();
  if (!whole_ || words.isEmpty()) return canvas_->setFound(std::nullopt);
  std::set<int> found;
  for (const DiagramBox& box : whole_->boxes) {
    if (!box.node || !hasEveryWord(box, words)) continue;
    matches_.push_back(*box.node);
    found.insert(*canvas_->picture().diagram->boxOfNode[*box.node]);
  }
  count_->setText(QString("%1 found").arg(matches_.size()));
  canvas_->setFound(std::move(found));
}

void GraphPanel::goToMatch(int step) {
  if (matches_.empty()) return;
  const auto at = std::ranges::find(matches_, selected_);
  const size_t index = at == matches_.end() ? 0 : (at - matches_.begin() + step) % matches_.size();
  count_->setText(QString("%1 of %2").arg(index + 1).arg(matches_.size()));
  nodePicked(matches_[index]);
}

void GraphPanel::enableFolding() {
  const DiagramBox* box = canvas_->selectedBox();
  fold_->setEnabled(!foldableAround(box, foldable_).isEmpty());
  unfold_->setEnabled(box != nullptr && box->isGroup());
  foldAll_->setEnabled(folded_ != foldable_);
  unfoldAll_->setEnabled(!folded_.empty());
}

}  // namespace assay::gui
