#include "gui/views/precision/precision_board.h"

#include <QAction>
#include <QBoxLayout>
#include <QMainWindow>
#include <QScreen>
#include <QSplitter>

#include "gui/figures/figure_text.h"
#include "gui/figures/front_chart.h"
#include "gui/views/board_parts.h"
#include "gui/views/precision/compare_menu.h"
#include "gui/views/precision/node_inspector.h"
#include "gui/views/precision/node_table.h"
#include "gui/views/precision/outputs_panel.h"
#include "gui/views/precision/plan_bar.h"
#include "gui/views/precision/plan_graph.h"
#include "gui/views/precision/precision_headline.h"
#include "gui/views/precision/ranges_panel.h"
#include "gui/views/precision/runtimes_panel.h"
#include "gui/views/samples/sample_gallery.h"

namespace assay::gui {

namespace {

constexpr int kRoomyScreenHeight = 1000;

}  // namespace

PrecisionBoard::PrecisionBoard(JobRunner& jobs)
    : timeLayer_(new QAction("Compare Algorithms", this)),
      pins_(new PinMenu(this)),
      comparisons_(new CompareMenu(jobs, this)),
      graph_(new PlanGraph(jobs)),
      headline_(new Headline),
      chart_(new FrontChart),
      table_(new NodeTable),
      inspector_(new NodeInspector),
      ranges_(new RangesPanel),
      outputs_(new OutputsPanel),
      runtimes_(new RuntimesPanel),
      samples_(new SampleGallery) {
  timeLayer_->setIconText("Algorithms…");
  timeLayer_->setToolTip("Time each algorithm for this convolution, in the convolution view");
  auto* dismiss = new QAction("Dismiss", this);
  connect(dismiss, &QAction::triggered, this, [this] { announceExport({}); });
  exportBar_ = new PlanBar({dismiss});
  exportBar_->setObjectName("Exported");
  auto* right = new QWidget;
  auto* column = new QVBoxLayout(right);
  column->setContentsMargins({});
  column->setSpacing(kBoardGap);
  column->addWidget(headline_);
  column->addWidget(exportBar_);
  column->addWidget(newDetails(), 1);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->addWidget(splitterOf(Qt::Horizontal, {{graph_, 35}, {right, 65}}));
  addActions({comparisons_->menuAction(), timeLayer_});
  addAction(QString())->setSeparator(true);
  addActions(graph_->actions());
  connectParts();
  setDocument({});
}

void PrecisionBoard::setDocument(PrecisionDocument document) {
  // While the front grows nothing else changes, and a needless repaint would skew the timings.
  const bool onlyFront = document.result && document_.result && !document.result->finished &&
                         !document_.result->finished && document.diagram == document_.diagram;
  if (!document.hasNodesOf(document_)) selected_.reset();
  document_ = std::move(document);
  chart_->setResult(document_.result.get());
  if (onlyFront) return;

  chart_->resetZoom();
  headline_->setText(headlineOf(document_));
  const bool exported = document_.report() && document_.result->exported;
  announceExport(exported ? toText(describe_export(*document_.result)) : QString());
  runtimes_->setDocument(document_);
  samples_->setPictures(document_.result ? document_.result->pictures
                                         : std::vector<SamplePicture>());
  comparisons_->setDocument(document_);
  table_->setDocument(document_);
  outputs_->setReport(document_.report());
  graph_->setDocument(document_);
  const std::map<NodeId, QString>& tags = graph_->canvas().picture().tags;
  if (!selected_ && !tags.empty()) selected_ = tags.begin()->first;
  select(selected_);
}

void PrecisionBoard::announceExport(const QString& description) {
  exportBar_->setText(description);
}

void PrecisionBoard::select(std::optional<NodeId> node) {
  selected_ = node;
  const std::string op = node ? document_.graph->nodes[*node].op : "";
  timeLayer_->setEnabled(op == "Conv" || op == "ConvTranspose");
  graph_->select(node);
  table_->select(node);
  inspector_->showNode(document_, node);
  const auto report = document_.report();
  ranges_->showChoice(report && node ? choiceOf(*report, *node) : nullptr);
  pins_->setNodes(document_, node ? std::vector{*node} : std::vector<NodeId>());
}

QList<QAction*> PrecisionBoard::editActions() const {
  return {pins_->menuAction(), graph_->findAction()};
}

QWidget* PrecisionBoard::newDetails() {
  auto* front = new gui::Panel("Loss against speed-up", chart_);
  front->addMenuTool("Compare", "Mark the nodes that differ in another plan", comparisons_);
  auto* recommendation = new gui::Panel("Recommendation", inspector_);
  recommendation->addMenuTool("Pin", "Fix this node's scheme, and measure the plan again", pins_);
  recommendation->addTool(timeLayer_);
  front->setPreferredSize({540, 290});
  outputs_->setPreferredSize({540, 240});
  runtimes_->setPreferredSize({540, 240});
  table_->setPreferredSize({540, 170});
  recommendation->setPreferredSize({330, 480});
  ranges_->setPreferredSize({330, 400});

  QMainWindow* area = newDockArea();
  auto* plans = new Dock(front);
  auto* advice = new Dock(recommendation);
  area->addDockWidget(Qt::LeftDockWidgetArea, plans);
  area->splitDockWidget(plans, advice, Qt::Horizontal);
  area->splitDockWidget(plans, new Dock(table_), Qt::Vertical);
  // A laptop's screen has room for three docks, so the others lie behind them.
  const bool roomy = screen()->availableSize().height() >= kRoomyScreenHeight;
  auto* outputs = new Dock(outputs_);
  for (const auto& [host, dock] : {std::pair(plans, outputs), {advice, new Dock(ranges_)}}) {
    if (roomy) {
      area->splitDockWidget(host, dock, Qt::Vertical);
    } else {
      area->tabifyDockWidget(host, dock);
    }
  }
  area->tabifyDockWidget(outputs, new Dock(runtimes_));
  area->tabifyDockWidget(outputs, new Dock(new gui::Panel("Samples", samples_)));
  (roomy ? outputs : plans)->raise();
  advice->raise();
  return area;
}

void PrecisionBoard::connectParts() {
  connect(graph_, &GraphPanel::nodePicked, this, &PrecisionBoard::select);
  connect(graph_, &GraphPanel::nodePicked, this, &PrecisionBoard::offerPins);
  connect(graph_, &GraphPanel::nodeActivated, timeLayer_, &QAction::trigger);
  connect(graph_, &GraphPanel::menuOpening, this, [this](QMenu* menu) {
    offerPins();
    menu->addActions(pins_->actions());
    menu->addAction(timeLayer_);
  });
  connect(graph_, &PlanGraph::recoloured, this, [this] {
    const std::optional<ComparedPlan>& other = graph_->compared();
    const bool plotted = other && other->sameAxes && document_.report();
    chart_->markPlans(graph_->planOnShow(), plotted ? std::optional(other->plan) : std::nullopt);
    table_->setNotes(graph_->notesOnChosenPlan());
  });
  connect(graph_, &PlanGraph::planAdopted, this, [this](const NodeSchemes& schemes) {
    pinsChanged({schemes.begin(), schemes.end()}, "Use Another Plan");
  });
  connect(inspector_, &NodeInspector::nodePicked, this, &PrecisionBoard::select);
  connect(table_, &NodeTable::nodePicked, this, &PrecisionBoard::select);
  connect(table_, &NodeTable::menuRequested, pins_, [this](QPoint place) { pins_->popup(place); });
  connect(chart_, &FrontChart::planPicked, graph_, &PlanGraph::showPlan);
  connect(chart_, &FrontChart::budgetChosen, this, &PrecisionBoard::budgetChosen);
  connect(comparisons_, &CompareMenu::planChosen, graph_, &PlanGraph::compareWith);
  connect(runtimes_, &RuntimesPanel::showRequested, this, &PrecisionBoard::planRequested);
  connect(runtimes_, &RuntimesPanel::comparisonRequested, this,
          [this](const PrecisionDocument& other) {
            comparisons_->choose("the plan for " + toText(runtime_title(other.report()->runtime)),
                                 *other.result);
          });
  connect(pins_, &PinMenu::pinsChanged, this, &PrecisionBoard::pinsChanged);
  connect(pins_, &PinMenu::unpinAllRequested, this, &PrecisionBoard::unpinAllRequested);
}

// A group that is picked in the graph is pinned as a whole.
void PrecisionBoard::offerPins() {
  const DiagramBox* box = graph_->canvas().selectedBox();
  if (box != nullptr && box->isGroup()) pins_->setNodes(document_, box->members);
}

}  // namespace assay::gui
