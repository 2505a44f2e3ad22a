#include "gui/views/precision/precision_board.h"

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QMainWindow>
#include <QSplitter>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/figures/front_chart.h"
#include "gui/views/board_parts.h"
#include "gui/views/graph_panel.h"
#include "gui/views/precision/graph_colouring.h"
#include "gui/views/precision/node_inspector.h"
#include "gui/views/precision/node_table.h"
#include "gui/views/precision/precision_headline.h"

namespace assay::gui {
namespace {

bool sameNodes(const PrecisionDocument& a, const PrecisionDocument& b) {
  return a.graph && b.graph &&
         std::ranges::equal(a.graph->nodes, b.graph->nodes, {}, &NodeSummary::name,
                            &NodeSummary::name);
}

}  // namespace

PrecisionBoard::PrecisionBoard(JobRunner& jobs)
    : timeLayer_(new QAction("Compare Algorithms", this)),
      colouring_(headingChoice("Colour by", {"Scheme", "Loss", "Time", "Speed-up"})),
      graph_(new GraphPanel(jobs)),
      headline_(new Headline),
      chart_(new FrontChart),
      table_(new NodeTable),
      inspector_(new NodeInspector) {
  auto* recommendation = new gui::Panel("Recommendation", inspector_);
  recommendation->addTool(timeLayer_);
  timeLayer_->setIconText("Algorithms…");
  timeLayer_->setToolTip("Time each algorithm for this convolution, in the convolution view");
  graph_->addLegendTool(colouring_);
  QMainWindow* details = newDockArea();
  auto* plans = new Dock(new gui::Panel("Loss against speed-up", chart_));
  auto* nodes = new Dock(table_);
  auto* advice = new Dock(recommendation);
  details->addDockWidget(Qt::LeftDockWidgetArea, plans);
  details->splitDockWidget(plans, advice, Qt::Horizontal);
  details->splitDockWidget(plans, nodes, Qt::Vertical);
  details->resize(870, 545);  // As on a laptop's screen. More room is shared equally.
  details->resizeDocks({plans, advice}, {535, 330}, Qt::Horizontal);
  details->resizeDocks({plans, nodes}, {315, 225}, Qt::Vertical);
  details->layout()->activate();
  auto* right = new QWidget;
  auto* column = new QVBoxLayout(right);
  column->setContentsMargins({});
  column->setSpacing(kBoardGap);
  column->addWidget(headline_);
  column->addWidget(details, 1);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->addWidget(splitterOf(Qt::Horizontal, {{graph_, 35}, {right, 65}}));
  addActions(graph_->actions());
  addAction(timeLayer_);

  connect(graph_, &GraphPanel::nodePicked, this, &PrecisionBoard::select);
  connect(graph_, &GraphPanel::nodeActivated, timeLayer_, &QAction::trigger);
  connect(table_, &NodeTable::nodePicked, this, &PrecisionBoard::select);
  connect(colouring_, &QComboBox::currentIndexChanged, this, &PrecisionBoard::colourGraph);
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

  headline_->setText(headlineOf(document_));
  colourGraph();
  const std::map<NodeId, QString>& tags = graph_->canvas().picture().tags;
  table_->setDocument(document_);
  if (!selected_ && !tags.empty()) selected_ = tags.begin()->first;
  select(selected_);
}

QList<QAction*> PrecisionBoard::editActions() const { return {graph_->findAction()}; }

void PrecisionBoard::colourGraph() {
  const auto report = document_.report();
  const NodeSchemes schemes = report ? schemesOf(*report) : NodeSchemes();
  colouring_->setEnabled(report != nullptr);
  graph_->setPicture(document_.diagram, schemeTags(schemes));
  const auto colouring = static_cast<Colouring>(colouring_->currentIndex());
  graph_->canvas().setMarks({report ? scaleOf(colouring, *report, schemes) : std::nullopt});
}

void PrecisionBoard::select(std::optional<NodeId> node) {
  selected_ = node;
  const std::string op = node ? document_.graph->nodes[*node].op : "";
  timeLayer_->setEnabled(op == "Conv" || op == "ConvTranspose");
  graph_->select(node);
  table_->select(node);
  inspector_->showNode(document_, node);
}

}  // namespace assay::gui
