#include "gui/views/precision/plan_graph.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QPainter>
#include <QToolButton>
#include <algorithm>
#include <cmath>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/figures/plan_text.h"
#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

/// What the graph's colours stand for, in the order that the view offers them.
enum class Colouring { Scheme, Loss, Cost, Speedup };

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

/// The chosen candidate if it has this scheme, and else the scheme's fastest. Null if it has none.
const PrecisionCandidate* candidateIn(const PrecisionRecommendation& choice, Scheme scheme) {
  const PrecisionCandidate* best = nullptr;
  for (const PrecisionCandidate& candidate : choice.candidates) {
    if (candidate.scheme != scheme) continue;
    if (candidate.chosen) return &candidate;
    if (best == nullptr || candidate.speedup_ratio > best->speedup_ratio) best = &candidate;
  }
  return best;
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
  return nodes == 1 ? "1 node differs" : QString("%1 nodes differ").arg(nodes);
}

QString tradeOffText(const PlanPoint& plan) {
  return speedupText(plan) + " at a loss of " + toText(format_loss(plan.loss));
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

/// Each node's own figures in the scheme that `schemes` gives it. Empty for Colouring::Scheme.
std::optional<GraphScale> scaleOf(Colouring colouring, const PrecisionReport& report,
                                  const NodeSchemes& schemes) {
  if (colouring == Colouring::Scheme) return std::nullopt;
  std::map<NodeId, double> values;
  // Where the value alone would hide its noise, or that it is an estimate.
  std::map<NodeId, QString> texts;
  bool timed = false;
  for (const auto& [node, choice] : report.nodes) {
    const auto* run = schemes.contains(node) ? candidateIn(choice, schemes.at(node)) : nullptr;
    if (run == nullptr) continue;
    timed = timed || run->time;
    values[node] = run->time ? run->time->median_ms : run->bitops;
    if (colouring == Colouring::Loss) {
      values[node] = run->accuracy_loss;
      texts[node] = lossText(*run);
    } else if (colouring == Colouring::Speedup) {
      values[node] = run->speedup_ratio;
      texts[node] = speedupText(choice, *run);
    }
  }
  GraphScale scale;
  scale.title = timed ? "Time" : "Bitops";
  QString (*format)(double) = timed ? durationText : countText;
  if (colouring == Colouring::Loss) {
    scale.title = "Loss";
    format = percentText;
  } else if (colouring == Colouring::Speedup) {
    scale.title = timed ? "Speed-up" : "Estimate";
    format = ratioText;
  }

  double least = colouring == Colouring::Speedup ? 1 : 0;
  double most = least;
  for (const auto& [node, value] : values) {
    if (!std::isfinite(value)) continue;
    least = std::min(least, value);
    most = std::max(most, value);
  }
  scale.least = format(least);
  scale.most = format(most);
  for (const auto& [node, value] : values) {
    const double share = most > least ? (value - least) / (most - least) : 0;
    scale.readings[node] = {std::isfinite(value) ? share : 1,
                            texts.contains(node) ? texts.at(node) : format(value)};
  }
  return scale;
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
  addLegendTool(colouring_);
  connect(colouring_, &QComboBox::currentIndexChanged, this, &PlanGraph::recolour);
}

void PlanGraph::setScene(const PrecisionScene& scene) {
  if (!scene.hasNodesOf(scene_)) compared_.reset();
  scene_ = scene;
  onShow_.reset();
  const QSignalBlocker quiet(colouring_);
  const bool counted = scene.result && scene.result->cost == CostMeasure::Bitops;
  colouring_->setItemText(static_cast<int>(Colouring::Cost), counted ? "Bitops" : "Time");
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

void PlanGraph::recolour() {
  const auto report = scene_.report();
  NodeSchemes schemes;
  GraphMarks marks;
  QString showText;
  QString compareText;
  if (report) {
    schemes = onShow_ ? schemesOf(*report, *onShow_) : schemesOf(*report);
    marks.scale = scaleOf(static_cast<Colouring>(colouring_->currentIndex()), *report, schemes);
    // Only the chosen plan was read back from its runtime.
    if (!onShow_) marks.details = kernelDetails(*scene_.graph, *report);
    for (const NodeId node : scene_.pinned) marks.notes[node] = "pinned";
    const auto flag = [&](const NodeSchemes& other, const QString& prefix) {
      const std::map<NodeId, QString> differences = differencesOf(schemes, other);
      for (const auto& [node, scheme] : differences) marks.notes[node] = prefix + scheme;
      return differText(differences.size());
    };
    if (onShow_) showText = "Another plan: " + tradeOffText(*onShow_) + '.';
    if (onShow_ && !onShow_->verdict.empty()) {
      showText += " Not chosen: " + toText(onShow_->verdict) + '.';
    }
    if (compared_) {
      compareText = "Against " + compared_->name +
                    (compared_->sameAxes ? " (" + tradeOffText(compared_->plan) + "): " : ": ") +
                    flag(schemesOf(*report, compared_->plan), "other: ") + '.';
    } else if (onShow_) {
      showText += ' ' + flag(schemesOf(*report), "chosen: ") + '.';
    }
  }
  colouring_->setEnabled(report != nullptr);
  showBar_->setText(showText);
  compareBar_->setText(compareText);
  setPicture(scene_.diagram, schemeTags(schemes));
  canvas().setMarks(std::move(marks));
  recoloured();
}

}  // namespace assay::gui
