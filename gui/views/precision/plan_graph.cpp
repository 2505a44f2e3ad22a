#include "gui/views/precision/plan_graph.h"

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>

#include "gui/figures/figure_text.h"
#include "gui/figures/plan_text.h"
#include "gui/views/board_parts.h"
#include "gui/views/precision/plan_bar.h"

namespace assay::gui {
namespace {

/// The other plan's scheme, for each node where it is another.
std::map<NodeId, QString> differencesOf(const NodeSchemes& shown, const NodeSchemes& other) {
  NodeSchemes differing;
  for (const auto& [node, scheme] : other) {
    if (shown.contains(node) && shown.at(node) != scheme) differing[node] = scheme;
  }
  return schemeTags(differing);
}

QString differText(size_t nodes) {
  return nodes == 1 ? "1 node differs" : QString("%1 nodes differ").arg(nodes);
}

QString standingText(const PlanPoint& plan) {
  return speedupText(plan) + " at a loss of " + percentText(plan.loss);
}

std::map<NodeId, QString> kernelDetails(const GraphSummary& graph, const PrecisionReport& report) {
  const QString runtime = " in " + toText(runtime_title(report.runtime)) + ": ";
  std::map<NodeId, QString> details;
  for (const auto& [node, choice] : report.nodes) {
    if (choice.runs_as.empty()) continue;
    details[node] = toText(graph.nodes[node].op) + runtime + toText(choice.runs_as);
  }
  return details;
}

}  // namespace

PlanGraph::PlanGraph(JobRunner& jobs)
    : GraphPanel(jobs),
      colouring_(headingChoice("Colour by", {"Scheme", "Loss", "Time", "Speed-up"})),
      adopt_(new QAction("Use It", this)) {
  adopt_->setToolTip("Pin every node to this plan's scheme, and measure it again");
  auto* back = new QAction("Back", this);
  back->setToolTip("Show the chosen plan");
  auto* stop = new QAction("Done", this);
  stop->setToolTip("Stop comparing");
  body().insertWidget(1, showBar_ = new PlanBar({adopt_, back}));
  body().insertWidget(2, compareBar_ = new PlanBar({stop}));
  addLegendTool(colouring_);

  connect(colouring_, &QComboBox::currentIndexChanged, this, &PlanGraph::recolour);
  connect(adopt_, &QAction::triggered, this,
          [this] { planAdopted(schemesOf(*document_.report(), *onShow_)); });
  connect(back, &QAction::triggered, this, [this] { showPlan(std::nullopt); });
  connect(stop, &QAction::triggered, this, [this] { compareWith(std::nullopt); });
}

void PlanGraph::setDocument(const PrecisionDocument& document) {
  if (!document.hasNodesOf(document_)) compared_.reset();
  document_ = document;
  onShow_.reset();
  const QSignalBlocker quiet(colouring_);
  const bool counted = document.result && document.result->cost == CostMeasure::Bitops;
  colouring_->setItemText(static_cast<int>(Colouring::Cost), counted ? "Bitops" : "Time");
  recolour();
}

void PlanGraph::showPlan(std::optional<PlanPoint> plan) {
  const auto report = document_.report();
  const bool another = plan && report && schemesOf(*report, *plan) != schemesOf(*report);
  onShow_ = another ? std::move(plan) : std::nullopt;
  recolour();
}

void PlanGraph::compareWith(std::optional<ComparedPlan> other) {
  compared_ = std::move(other);
  recolour();
}

std::map<NodeId, QString> PlanGraph::notesOnChosenPlan() const {
  std::map<NodeId, QString> notes = canvas().picture().marks.notes;
  if (!onShow_) return notes;
  const PrecisionReport& report = *document_.report();
  notes = differencesOf(schemesOf(report), schemesOf(report, *onShow_));
  for (auto& [node, note] : notes) note.prepend("on show: ");
  return notes;
}

void PlanGraph::recolour() {
  const auto report = document_.report();
  NodeSchemes schemes;
  GraphMarks marks;
  QString showText;
  QString compareText;
  if (report) {
    schemes = onShow_ ? schemesOf(*report, *onShow_) : schemesOf(*report);
    marks.scale = scaleOf(static_cast<Colouring>(colouring_->currentIndex()), *report, schemes);
    // Only the chosen plan was read back from its runtime.
    if (!onShow_) marks.details = kernelDetails(*document_.graph, *report);
    for (const NodeId node : document_.pinned) marks.notes[node] = "pinned";
    const auto flag = [&](const NodeSchemes& other, const QString& prefix) {
      const std::map<NodeId, QString> differences = differencesOf(schemes, other);
      for (const auto& [node, scheme] : differences) marks.notes[node] = prefix + scheme;
      return differText(differences.size());
    };
    if (onShow_) showText = "Another plan: " + standingText(*onShow_) + '.';
    if (onShow_ && !onShow_->verdict.empty()) {
      showText += " Not chosen: " + toText(onShow_->verdict) + '.';
    }
    if (compared_) {
      compareText = "Against " + compared_->name +
                    (compared_->sameAxes ? " (" + standingText(compared_->plan) + "): " : ": ") +
                    flag(schemesOf(*report, compared_->plan), "other: ") + '.';
    } else if (onShow_) {
      showText += ' ' + flag(schemesOf(*report), "chosen: ") + '.';
    }
  }
  colouring_->setEnabled(report != nullptr);
  showBar_->setText(showText);
  compareBar_->setText(compareText);
  setPicture(document_.diagram, schemeTags(schemes));
  canvas().setMarks(std::move(marks));
  recoloured();
}

}  // namespace assay::gui
