#include "gui/views/precision/precision_board.h"

#include <QBoxLayout>
#include <QMainWindow>
#include <QScreen>
#include <QSplitter>

#include "assay/precision/recommendation.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/plan_text.h"
#include "gui/views/board_parts.h"
#include "gui/views/dialogs.h"
#include "gui/views/panel.h"
#include "gui/views/study_view.h"

namespace assay::gui {
namespace {

HeadlineText modelHeadline(const GraphSummary& graph, const PrecisionResult* running) {
  int folded = 0;
  int fused = 0;
  int unsupported = 0;
  double macs = 0;
  bool macsKnown = true;
  for (const NodeSummary& node : graph.nodes) {
    folded += node.folded ? 1 : 0;
    fused += node.fused_into ? 1 : 0;
    unsupported += node.problem.empty() ? 0 : 1;
    macs += static_cast<double>(node.macs.value_or(0));
    macsKnown = macsKnown && node.macs;
  }
  QString macsText = macsKnown ? countText(macs) : "≥ " + countText(macs);
  if (!macsKnown && macs == 0) macsText = "Unknown";

  const HeadlineFigure state =
      running != nullptr
          ? HeadlineFigure{"Analysing…",
                           pluralText(std::ssize(running->report.nodes), "layer") + " measured"}
      : unsupported == 0 ? HeadlineFigure{"Ready", "every node is supported"}
                         : HeadlineFigure{"Needs a runtime",
                                          pluralText(unsupported, "unsupported node"), Tone::Bad};
  HeadlineText text;
  text.figures = {state,
                  {pluralText(std::ssize(graph.nodes), "node"),
                   QString("%1 fused, %2 folded").arg(fused).arg(folded)},
                  {macsText, "multiply-accumulates in one run"}};

  QStringList sentences;
  if (!graph.unsupported_ops.empty() && running == nullptr) {
    sentences << "Assay lacks these operators: " + toTexts(graph.unsupported_ops).join(", ") +
                     ". To analyse the model, choose a runtime that has them, which is slower.";
  } else if (unsupported > 0) {
    sentences << "Assay cannot run the marked nodes. Click one to see why. Another runtime may run "
                 "them for it.";
  } else if (running != nullptr) {
    sentences << "Each layer is coloured by its loss in 8 bits as that is measured. Plans then "
                 "appear in the chart.";
  } else {
    sentences << "Choose samples and criteria, then press Analyse to find a scheme for each node.";
  }
  text.finding = (sentences << toTexts(graph.notes)).join(' ');
  return text;
}

/// Where the figures are from. The vector path and the threads are those of Assay's own engine.
QString originText(const PrecisionResult& result) {
  const RuntimeIdentity& runtime = result.report.runtime;
  if (!is_timed(result)) {
    return "For " + toText(runtime_title(runtime)) + ", not timed · " +
           toText(describe_machine(result.provenance));
  }
  if (!isOwnRuntime(runtime.name) || runtime.provider == kCommandProvider) {
    return toText(describe_runtime(runtime));
  }
  return runtimeText(runtime) + " on " + toText(describe_machine(result.provenance));
}

HeadlineFigure lossFigure(const PlanVerdict& verdict, double budget) {
  if (!verdict.is_loss_known) return {"Not known", "loss: there are no samples", Tone::Bad};
  const Tone tone = verdict.loss_bound.value_or(verdict.loss) <= budget ? Tone::Normal : Tone::Bad;
  const QString samples = verdict.held_out_samples > 0
                              ? pluralText(verdict.held_out_samples, "held-out sample")
                              : pluralText(verdict.search_samples, "search sample");
  if (verdict.loss_bound.value_or(0) == 0)
    return {toText(format_loss(verdict.loss)), "loss on " + samples, tone};
  return {toText(format_loss(verdict.loss) + " (≤ " + format_bound(*verdict.loss_bound) + ')'),
          "loss on " + samples + " (95% bound)", tone};
}

HeadlineText planHeadline(const PrecisionResult& result) {
  const PlanVerdict& verdict = result.report.verdict;
  const PrecisionCriteria& criteria = result.criteria;
  const bool sized = result.cost == CostMeasure::Size && verdict.bytes && verdict.original_bytes;
  QStringList limits;
  if (verdict.max_bytes) limits << "size ≤ " + toText(format_bytes(*verdict.max_bytes));
  if (std::isfinite(criteria.max_accuracy_loss))
    limits << "loss ≤ " + toText(format_loss(criteria.max_accuracy_loss));
  const bool slow = verdict.speedup < criteria.min_speedup && !verdict.meets_criteria &&
                    (!sized || criteria.min_speedup != 1);
  if (criteria.min_speedup > 1 || slow) limits << "speed-up ≥ " + ratioText(criteria.min_speedup);
  const QString demands = limits.join(", ");

  QString speedup = "speed-up, estimated from bitops";
  if (is_timed(result)) {
    speedup = "speed-up in " + toText(runtime_title(result.report.runtime));
  }
  QString predicted;
  if (verdict.predicted_speedup) predicted += ' ' + ratioText(*verdict.predicted_speedup);
  if (verdict.predicted_loss) predicted += ' ' + toText(format_loss(*verdict.predicted_loss));
  if (!predicted.isEmpty()) predicted = " · predicted " + predicted.trimmed().replace(' ', ", ");
  QStringList sentences{toText(verdict.finding)};
  sentences << toTexts(describe_judging(verdict)) << toTexts(result.graph.notes);
  const QString samples = inputPath(result.provenance, "samples");

  HeadlineFigure answer{verdict.is_loss_known ? "✕ Misses criteria" : "? Not checked", demands,
                        Tone::Bad};
  if (verdict.meets_criteria) {
    const auto quantized = [](const auto& entry) { return is_quantized(entry.second.scheme); };
    answer = std::ranges::none_of(result.report.nodes, quantized)
                 ? HeadlineFigure{"Original kept", demands}
                 : HeadlineFigure{"✓ Meets criteria", demands, Tone::Good};
  }
  return {{answer,
           {toText(format_speedup(verdict.speedup, verdict.speedup_noise)), speedup,
            slow ? Tone::Bad : Tone::Normal},
           lossFigure(verdict, criteria.max_accuracy_loss),
           sized ? HeadlineFigure{toText(format_bytes(*verdict.bytes)),
                                  "in size, from " + toText(format_bytes(*verdict.original_bytes))}
                 : HeadlineFigure{percentText(verdict.int8_mac_share), "of MACs in 8 bits"}},
          sentences.join(' '),
          originText(result) + " · " +
              (samples.isEmpty() ? "synthetic inputs" : shortPath(samples)) + predicted};
}

/// The plan's figures once there are any, and until then the model's.
HeadlineText headlineOf(const PrecisionScene& scene) {
  if (scene.report()) return planHeadline(*scene.result);
  if (scene.graph) return modelHeadline(*scene.graph, scene.result.get());
  return {{{"No model", "nothing to analyse"}},
          "Choose a model above, or drop an .onnx file here."};
}

constexpr int kRoomyScreenHeight = 1000;

}  // namespace

PrecisionBoard::PrecisionBoard(JobRunner& jobs, QWidget* steering)
    : comparisons_(new CompareMenu(jobs, this)), graph_(new PlanGraph(jobs)) {
  timeLayer_->setIconText("Algorithms…");
  timeLayer_->setToolTip("Time each algorithm for this convolution, in the convolution view");
  exportBar_->addButton("Dismiss", {}, [this] { announceExport({}); });
  exportBar_->setObjectName("Exported");
  QWidget* right = layOutColumn(new QWidget, {headline_, exportBar_, {newDetails(), 1}});
  if (steering != nullptr) static_cast<QBoxLayout*>(right->layout())->insertWidget(1, steering);
  layOutColumn(this, {splitterOf(Qt::Horizontal, {{graph_, 35}, {right, 65}})});
  addActions({comparisons_->menuAction(), timeLayer_});
  addAction(QString())->setSeparator(true);
  addActions(graph_->actions());
  connectParts();
  setScene({});
}

void PrecisionBoard::setScene(PrecisionScene scene) {
  const bool growing = scene.result && scene_.result && !scene.result->finished &&
                       !scene_.result->finished && scene.diagram == scene_.diagram;
  // While the front grows nothing else changes, and a needless repaint would skew the timings.
  const bool onlyFront =
      growing && scene.result->report.nodes.size() == scene_.result->report.nodes.size();
  if (!scene.hasNodesOf(scene_)) selected_.reset();
  scene_ = std::move(scene);
  chart_->setResult(scene_.result.get());
  if (onlyFront) return;
  frontPanel_->setHeading(FrontChart::titleOf(scene_.result.get()));
  if (growing) {
    headline_->setText(headlineOf(scene_));
    table_->setScene(scene_);
    table_->select(selected_);
    return graph_->setScene(scene_);
  }

  chart_->resetZoom();
  headline_->setText(headlineOf(scene_));
  const bool exported = scene_.report() && scene_.result->exported;
  announceExport(exported ? toText(describe_export(*scene_.result)) : QString());
  runtimes_->setScene(scene_);
  samples_->setPictures(scene_.result ? scene_.result->pictures : std::vector<SamplePicture>());
  comparisons_->setScene(scene_);
  table_->setScene(scene_);
  outputs_->setReport(scene_.report());
  graph_->setScene(scene_);
  const std::map<NodeId, QString>& tags = graph_->canvas().picture().tags;
  if (!selected_ && !tags.empty()) selected_ = tags.begin()->first;
  select(selected_);
}

void PrecisionBoard::select(std::optional<NodeId> node) {
  selected_ = node;
  const std::string op = node ? scene_.graph->nodes[*node].op : "";
  timeLayer_->setEnabled(op == "Conv" || op == "ConvTranspose");
  graph_->select(node);
  table_->select(node);
  inspector_->showNode(scene_, node);
  const auto report = scene_.report();
  rounding_->showChoice(report && node ? choiceOf(*report, *node) : nullptr);
  pins_->setNodes(scene_, node ? std::vector{*node} : std::vector<NodeId>());
}

QList<QAction*> PrecisionBoard::editActions() const {
  return {pins_->menuAction(), graph_->findAction()};
}

QWidget* PrecisionBoard::newDetails() {
  Panel* front = frontPanel_ = new Panel(FrontChart::titleOf(nullptr), chart_);
  front->addMenuTool("Compare", "Mark the nodes that differ in another plan", comparisons_);
  auto* recommendation = new Panel("Recommendation", inspector_);
  recommendation->addMenuTool("Pin", "Fix this node's scheme, and measure the plan again", pins_);
  recommendation->addTool(timeLayer_);
  front->setPreferredSize({540, 290});
  outputs_->setPreferredSize({540, 240});
  runtimes_->setPreferredSize({540, 240});
  recommendation->setPreferredSize({330, 480});
  rounding_->setPreferredSize({330, 400});

  QMainWindow* area = newDockArea();
  auto* plans = new Dock(front);
  auto* advice = new Dock(recommendation);
  area->addDockWidget(Qt::LeftDockWidgetArea, plans);
  area->splitDockWidget(plans, advice, Qt::Horizontal);
  area->splitDockWidget(plans, new Dock(table_), Qt::Vertical);
  // A laptop's screen has room for three docks, so the others lie behind them.
  const bool roomy = screen()->availableSize().height() >= kRoomyScreenHeight;
  table_->setPreferredSize({540, roomy ? 280 : 170});
  auto* outputs = new Dock(outputs_);
  for (const auto& [host, dock] : {std::pair(plans, outputs), {advice, new Dock(rounding_)}}) {
    if (roomy) {
      area->splitDockWidget(host, dock, Qt::Vertical);
    } else {
      area->tabifyDockWidget(host, dock);
    }
  }
  area->tabifyDockWidget(outputs, new Dock(runtimes_));
  area->tabifyDockWidget(outputs, new Dock(new Panel("Samples", samples_)));
  (roomy ? outputs : plans)->raise();
  advice->raise();
  return area;
}

void PrecisionBoard::connectParts() {
  const auto pick = [this](std::optional<NodeId> node) {
    select(node);
    nodePicked(node);
  };
  connect(graph_, &GraphPanel::nodePicked, this, pick);
  connect(graph_, &GraphPanel::nodePicked, this, &PrecisionBoard::offerPins);
  connect(graph_, &GraphPanel::nodeActivated, timeLayer_, &QAction::trigger);
  connect(graph_, &GraphPanel::menuOpening, this, [this](QMenu* menu) {
    offerPins();
    menu->addActions(pins_->actions());
    menu->addAction(timeLayer_);
  });
  connect(graph_, &PlanGraph::recoloured, this, [this] {
    const std::optional<ComparedPlan>& other = graph_->compared();
    const bool plotted = other && other->sameAxes && scene_.report();
    chart_->markPlans(graph_->planOnShow(), plotted ? std::optional(other->plan) : std::nullopt);
    table_->setNotes(graph_->notesOnChosenPlan());
  });
  connect(graph_, &PlanGraph::planAdopted, this, &PrecisionBoard::planPicked);
  connect(inspector_, &NodeInspector::nodePicked, this, pick);
  connect(table_, &NodeTable::nodePicked, this, pick);
  connect(table_, &NodeTable::menuRequested, pins_, [this](QPoint place) { pins_->popup(place); });
  connect(chart_, &FrontChart::planPicked, graph_, &PlanGraph::showPlan);
  connect(chart_, &FrontChart::budgetChosen, this, &PrecisionBoard::budgetChosen);
  connect(comparisons_, &CompareMenu::planChosen, graph_, &PlanGraph::compareWith);
  connect(runtimes_, &RuntimesPanel::showRequested, this, &PrecisionBoard::planRequested);
  connect(runtimes_, &RuntimesPanel::comparisonRequested, this,
          [this](const PrecisionScene& other) {
            comparisons_->choose("the plan for " + toText(runtime_title(other.report()->runtime)),
                                 *other.result);
          });
  connect(pins_, &PinMenu::pinsChanged, this, &PrecisionBoard::pinsChanged);
  connect(pins_, &PinMenu::unpinAllRequested, this, &PrecisionBoard::unpinAllRequested);
}

// A group that is picked in the graph is pinned as a whole.
void PrecisionBoard::offerPins() {
  const DiagramBox* box = graph_->canvas().selectedBox();
  if (box != nullptr && box->isGroup()) pins_->setNodes(scene_, box->members);
}

}  // namespace assay::gui
