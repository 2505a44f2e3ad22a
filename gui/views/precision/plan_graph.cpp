#include "gui/views/precision/plan_graph.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QPainter>
#include <QToolButton>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/figures/plan_text.h"
#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

/// The recommended scheme of each node that has a choice.
NodeSchemes schemesOf(const PrecisionReport& report) {
  NodeSchemes schemes;
  for (const auto& [node, choice] : report.nodes) {
    if (!choice.candidates.empty()) schemes[node] = choice.scheme;
  }
  return schemes;
}

/// The same in another of the report's plans.
NodeSchemes schemesOf(const PrecisionReport& report, const PlanPoint& plan) {
  NodeSchemes schemes = schemesOf(report);
  for (auto& [node, scheme] : schemes) {
    scheme = plan.schemes.contains(node) ? plan.schemes.at(node) : kOriginalScheme;
  }
  return schemes;
}

std::map<NodeId, QString> schemeTags(const NodeSchemes& schemes) {
  std::map<NodeId, QString> tags;
  for (const auto& [node, scheme] : schemes) tags[node] = schemeText(scheme);
  return tags;
}

/// Another runtime may give a scheme to a node that has no choice in this one, such as a pool. Both
/// plans then get an entry for it, if it has a box of its own to show that.
void addForeignChoices(const PlanPoint& plan, const GraphDiagram& whole, NodeSchemes& shown,
                       NodeSchemes& other) {
  for (const DiagramBox& box : whole.boxes) {
    if (!box.node || shown.contains(*box.node) || !plan.schemes.contains(*box.node)) continue;
    shown[*box.node] = kOriginalScheme;
    other[*box.node] = plan.schemes.at(*box.node);
  }
}

/// The other plan's scheme, for each node where it is another.
std::map<NodeId, QString> differencesOf(const NodeSchemes& shown, const NodeSchemes& other) {
  NodeSchemes differing;
  for (const auto& [node, scheme] : other) {
    if (shown.contains(node) && shown.at(node) != scheme) differing[node] = scheme;
  }
  return schemeTags(differing);
}

QString differText(size_t nodes) {
  if (nodes == 0) return "every node has the same scheme";
  return nodes == 1 ? "1 node differs" : QString("%1 nodes differ").arg(nodes);
}

QString tradeOffText(const PlanPoint& plan) {
  return speedupText(plan) + " at a loss of " + toText(format_loss(plan.loss));
}

/// What the shading and the ⇄ marks come to.
QString regionsText(int regions, const PrecisionReport* profiled, const GraphMarks& marks) {
  QStringList parts;
  if (regions > 0) parts << pluralText(regions, "integer region") + '.';
  if (profiled == nullptr || profiled->conversions.empty()) return parts.join(' ');
  double all_ms = 0;
  for (const Conversion& conversion : profiled->conversions) all_ms += conversion.time_ms;
  auto unplaced = std::ssize(profiled->conversions);
  for (const auto& [node, placed] : marks.conversions) unplaced -= std::ssize(placed);
  QString cost = "⇄ " + pluralText(std::ssize(profiled->conversions), "conversion") + ": " +
                 durationText(all_ms);
  if (const double run_ms = profiledMs(*profiled); run_ms > 0) {
    cost += ", " + shareOfRunText(all_ms / run_ms) + " of the run";
  }
  if (unplaced > 0) cost += QString(" (%1 at no known node)").arg(unplaced);
  return (parts << cost + '.').join(' ');
}

}  // namespace

PlanBar::PlanBar() {
  layOutRow(this, {{text_, 1}}, kControlGap, {10, 4, 4, 4});
  hide();
}

void PlanBar::addButton(const QString& text, const QString& help,
                        const std::function<void()>& onClick) {
  QToolButton* button = named(new QToolButton, text, help);
  button->setText(text);
  connect(button, &QToolButton::clicked, this, onClick);
  layout()->addWidget(button);
}

void PlanBar::setText(const QString& text) {
  text_->setText(text);
  setHidden(text.isEmpty());
}

void PlanBar::paintEvent(QPaintEvent* /*event*/) {
  const Theme theme(palette());
  QPainter(this).fillRect(rect(), theme.tint(theme.style("compared").color));
}

PlanGraph::PlanGraph(JobRunner& jobs) : GraphPanel(jobs) {
  showBar_->addButton("Use It", "Pin every node to this plan's scheme, and measure it again",
                      [this] { planAdopted(schemesOf(*scene_.report(), *onShow_)); });
  showBar_->addButton("Back", "Show the chosen plan", [this] { showPlan(std::nullopt); });
  compareBar_->addButton("Done", "Stop comparing", [this] { compareWith(std::nullopt); });
  body().insertWidget(1, showBar_);
  body().insertWidget(2, compareBar_);
  remark_->setContentsMargins(kKeySwatch, 0, 4, 4);
  body().addWidget(remark_);
  addLegendTool(colouring_);
  connect(colouring_, &QComboBox::currentIndexChanged, this, &PlanGraph::recolour);
}

void PlanGraph::setScene(const PrecisionScene& scene) {
  if (!scene.hasNodesOf(scene_)) compared_.reset();
  scene_ = scene;
  onShow_.reset();
  const QSignalBlocker quiet(colouring_);
  const bool counted = scene.result && scene.result->cost != CostMeasure::Time;
  colouring_->setItemText(static_cast<int>(Colouring::Cost), counted ? "Bitops" : "Time");
  colouring_->setItemText(static_cast<int>(Colouring::Speedup),
                          scene.isSized() ? "Smaller" : "Speed-up");
  recolour();
}

void PlanGraph::showPlan(std::optional<PlanPoint> plan) {
  const auto report = scene_.report();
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
  const PrecisionReport& report = *scene_.report();
  notes = differencesOf(schemesOf(report), schemesOf(report, *onShow_));
  for (auto& [node, note] : notes) note.prepend("on show: ");
  return notes;
}

// The profile is of the chosen plan alone, and only a runtime that ran it has one.
void PlanGraph::offerProfile() {
  constexpr auto kEntry = static_cast<int>(Colouring::Profile);
  const auto report = scene_.report();
  const bool profiled = report && !onShow_ && profiledMs(*report) > 0;
  if (profiled == (colouring_->count() > kEntry)) return;
  const QSignalBlocker quiet(colouring_);
  if (profiled) return colouring_->addItem("Profile");
  if (colouring_->currentIndex() == kEntry) colouring_->setCurrentIndex(0);
  colouring_->removeItem(kEntry);
}

QString PlanGraph::markDifferences(NodeSchemes& schemes, GraphMarks& marks) const {
  const PrecisionReport& report = *scene_.report();
  NodeSchemes other = compared_ ? schemesOf(report, compared_->plan) : schemesOf(report);
  if (compared_) addForeignChoices(compared_->plan, *scene_.diagram, schemes, other);
  marks.otherTags = differencesOf(schemes, other);
  for (const auto& [node, scheme] : *marks.otherTags) {
    marks.notes[node] = (compared_ ? "other: " : "chosen: ") + scheme;
  }
  const size_t count = marks.otherTags->size();
  if (count == 0) marks.otherTags.reset();  // Or the whole graph would recede.
  return differText(count);
}

void PlanGraph::recolour() {
  offerProfile();
  const auto report = scene_.report();
  NodeSchemes schemes;
  GraphMarks marks;
  QString showText;
  QString compareText;
  if (report) {
    schemes = onShow_ ? schemesOf(*report, *onShow_) : schemesOf(*report);
    const auto colouring = static_cast<Colouring>(colouring_->currentIndex());
    if (colouring == Colouring::Profile) {
      marks.scale = profileScale(*report, *scene_.diagram);
    } else if (colouring != Colouring::Scheme) {
      marks.scale = figureScale(colouring, *report, schemes);
    }
    // Only the chosen plan was read back from its runtime.
    if (!onShow_) marks.details = kernelDetails(*scene_.graph, *report);
    if (!onShow_ && !compared_) marks.conversions = conversionMarks(*report, *scene_.diagram);
    for (const NodeId node : scene_.pinned) marks.notes[node] = "pinned";
    if (onShow_) showText = "Another plan: " + tradeOffText(*onShow_) + '.';
    if (onShow_ && !onShow_->verdict.empty()) {
      showText += " Not chosen: " + toText(onShow_->verdict) + '.';
    }
    if (compared_) {
      compareText = "Against " + compared_->name +
                    (compared_->sameAxes ? " (" + tradeOffText(compared_->plan) + "): " : ": ") +
                    markDifferences(schemes, marks) + '.';
    } else if (onShow_) {
      showText += ' ' + capitalised(markDifferences(schemes, marks)) + '.';
    }
  } else if (scene_.result) {
    marks.scale = sensitivityScale(scene_.result->report);
  }
  std::map<NodeId, QString> tags = schemeTags(schemes);
  if (scene_.graph) tags = withFileSchemes(*scene_.graph, std::move(tags));
  QString remark;
  if (marks.otherTags) {
    remark = "Faint is the same in both. A strip has this plan above the other.";
  } else if (report) {
    remark = regionsText(countRegions({scene_.diagram, tags, {}}),
                         compared_ ? nullptr : report.get(), marks);
  }
  colouring_->setEnabled(report != nullptr);
  showBar_->setText(showText);
  compareBar_->setText(compareText);
  remark_->setText(remark);
  remark_->setHidden(remark.isEmpty());
  setPicture(scene_.foldable, std::move(tags));
  canvas().setMarks(std::move(marks));
  recoloured();
}

}  // namespace assay::gui
