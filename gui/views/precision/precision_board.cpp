#include "gui/views/precision/precision_board.h"

#include <QAction>
#include <QBoxLayout>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/figures/front_chart.h"
#include "gui/views/graph_panel.h"
#include "gui/views/precision/node_inspector.h"
#include "gui/views/precision/node_table.h"
#include "gui/views/precision/precision_headline.h"

namespace assay::gui {
namespace {

constexpr int kPanelGap = 8;

/// The shares are of the splitter's length, in percent.
QSplitter* split(QSplitter* splitter, QWidget* first, int firstShare, QWidget* second) {
  splitter->setHandleWidth(kPanelGap);
  splitter->setChildrenCollapsible(false);
  splitter->addWidget(first);
  splitter->addWidget(second);
  // Sizes beyond any screen are scaled down in proportion.
  splitter->setSizes({100 * firstShare, 100 * (100 - firstShare)});
  return splitter;
}

std::map<NodeId, QString> schemeTags(const PrecisionDocument& document) {
  std::map<NodeId, QString> tags;
  if (const auto report = document.report()) {
    for (const auto& [node, choice] : report->nodes) {
      if (!choice.candidates.empty()) tags[node] = toText(kSchemeNames.name(choice.scheme));
    }
  }
  return tags;
}

bool sameNodes(const PrecisionDocument& a, const PrecisionDocument& b) {
  return a.graph && b.graph &&
         std::ranges::equal(a.graph->nodes, b.graph->nodes, {}, &NodeSummary::name,
                            &NodeSummary::name);
}

}  // namespace

PrecisionBoard::PrecisionBoard()
    : timeLayer_(new QAction("Compare Algorithms", this)),
      graph_(new GraphPanel),
      headline_(new Headline),
      chart_(new FrontChart),
      table_(new NodeTable),
      inspector_(new NodeInspector) {
  QSplitter* plans = split(new QSplitter(Qt::Vertical),
                           new gui::Panel("Loss against speed-up", chart_), 58, table_);
  auto* recommendation = new gui::Panel("Recommendation", inspector_);
  recommendation->addTool(timeLayer_);
  timeLayer_->setIconText("Algorithms…");
  timeLayer_->setToolTip("Time each algorithm for this convolution, in the convolution view");
  QSplitter* details = split(new QSplitter, plans, 62, recommendation);
  auto* right = new QWidget;
  auto* layout = new QVBoxLayout(right);
  layout->setContentsMargins({});
  layout->setSpacing(kPanelGap);
  layout->addWidget(headline_);
  layout->addWidget(details, 1);
  split(this, graph_, 35, right);
  addActions(graph_->actions());
  addAction(timeLayer_);

  connect(&graph_->canvas(), &GraphCanvas::nodeClicked, this, &PrecisionBoard::select);
  connect(&graph_->canvas(), &GraphCanvas::nodeActivated, timeLayer_, &QAction::trigger);
  connect(table_, &NodeTable::nodePicked, this, &PrecisionBoard::select);
  setDocument({});
}

void PrecisionBoard::setDocument(PrecisionDocument document) {
  // While the front grows nothing else changes, and a needless repaint would skew the timings.
  const bool onlyFront = document.result && document_.result && !document.result->finished &&
                         document.diagram == document_.diagram;
  if (!sameNodes(document, document_)) selected_.reset();
  document_ = std::move(document);
  chart_->setResult(document_.result.get());
  if (onlyFront) return;

  chart_->resetZoom();
  const std::map<NodeId, QString> tags = schemeTags(document_);
  headline_->setText(headlineOf(document_));
  graph_->canvas().setPicture(document_.diagram, tags);
  table_->setDocument(document_);
  if (!selected_ && !tags.empty()) selected_ = tags.begin()->first;
  select(selected_);
}

void PrecisionBoard::select(std::optional<NodeId> node) {
  selected_ = node;
  const std::string op = node ? document_.graph->nodes[*node].op : "";
  timeLayer_->setEnabled(op == "Conv" || op == "ConvTranspose");
  graph_->canvas().select(node);
  table_->select(node);
  inspector_->showNode(document_, node);
}

}  // namespace assay::gui
