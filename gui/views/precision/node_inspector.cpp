#include "gui/views/precision/node_inspector.h"

#include <QScrollBar>
#include <algorithm>
#include <cmath>
#include <utility>

#include "experiments/document/format.h"
#include "experiments/studies/precision/sensitivity_text.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/figures/plan_text.h"
#include "gui/models/node_table_model.h"

namespace assay::gui {
namespace {

constexpr int kNarrowestChars = 45;  // What the table of candidates needs.
constexpr int kMostNeighbours = 12;

QString paragraph(const QString& html, const QString& style = {}) {
  return "<p class='" + style + "'>" + html + "</p>";
}

QString factRow(const QString& label, const QString& html) {
  return "<tr><td class='muted label'>" + label + "</td><td>" + html + "</td></tr>";
}

QString schemeHtml(Scheme scheme, const QString& label, const Theme& theme) {
  return swatchHtml(theme.style(schemeText(scheme)).color) + label.toHtmlEscaped();
}

/// Its scheme, with any variant, as in "int8 (7-bit weights)".
QString labelText(const PrecisionCandidate& candidate) {
  return candidate.label.empty() ? schemeText(candidate.scheme) : toText(candidate.label);
}

QString runsAsRow(const PrecisionRecommendation& choice) {
  return choice.runs_as.empty() ? QString() : factRow("Runs&nbsp;as", escaped(choice.runs_as));
}

QString identityHtml(const PrecisionScene& scene, const NodeSummary& node) {
  QString title = "<b>" + escaped(node.op) + "</b>";
  if (const std::optional<int> box = scene.diagram->boxOfNode[node.id]; box && !node.fused_into) {
    const DiagramBox& drawn = scene.diagram->boxes[*box];
    title = "<b>" + drawn.title.toHtmlEscaped() + "</b>";
    for (const QString& op : drawn.fused) title += " + " + op.toHtmlEscaped();
  }
  QStringList facts{"Node " + QString::number(node.id)};
  if (!node.kind.empty()) facts << escaped(node.kind);
  if (!shapeText(node).isEmpty()) facts << shapeText(node);
  if (node.macs.value_or(0) > 0) facts << countText(static_cast<double>(*node.macs)) + " MACs";
  const QString weights = node.weights_shape ? "<br>Weights " + escaped(node.weights_name) + " · " +
                                                   shapeText(*node.weights_shape)
                                             : "";
  return paragraph("<big>" + title + "</big><br>" + escaped(node.name) +
                   "<br><span class='muted'>" + facts.join(" · ") + weights + "</span>");
}

/// The scheme's name is above, so this has what else tells the candidate apart, and its verdict.
QString remarkHtml(const NodeSummary& node, const PrecisionCandidate& candidate,
                   const RuntimeIdentity& runtime) {
  QStringList parts;
  QString variant = labelText(candidate).mid(schemeText(candidate.scheme).size()).trimmed();
  if (variant.startsWith('(') && variant.endsWith(')')) variant = variant.mid(1).chopped(1);
  parts << variant
        << (isOwnRuntime(runtime.name) ? toText(algorithm_text(node, candidate, runtime))
                                       : toText(candidate.kernel))
        << (candidate.chosen ? "✓ " : "") + toText(candidate.verdict);
  parts.removeAll(QString());
  return parts.join(" · ").toHtmlEscaped();
}

QString costText(const PrecisionCandidate& candidate, bool sized) {
  if (sized) return toText(format_bytes(candidate.weight_bytes));
  if (!candidate.time) return countText(candidate.bitops);
  return candidate.time->median_ms > 0 ? durationText(candidate.time->median_ms) : "fused";
}

QString candidatesHtml(const NodeSummary& node, const PrecisionRecommendation& choice,
                       const PrecisionResult& result, const Theme& theme) {
  const RuntimeIdentity& runtime = result.report.runtime;
  const bool timed = std::ranges::any_of(
      choice.candidates, [](const PrecisionCandidate& one) { return one.time.has_value(); });
  const bool sized = result.cost == CostMeasure::Size;
  QString html =
      "<table width='100%' cellspacing=0 class='apart'><tr class='muted'><td "
      "class='cell'>Candidate</td>" +
      numberCell(sized   ? "Weights"
                 : timed ? "Time"
                         : "Bitops") +
      numberCell(sized ? "Smaller" : "Speed&#8209;up") + numberCell("Loss") + "</tr>";
  for (const PrecisionCandidate& candidate : choice.candidates) {
    const QString row =
        candidate.chosen ? "<tr bgcolor='" + theme.tint(theme.style("chosen").color).name() + "'>"
                         : "<tr>";
    html += row + "<td class='cell'>" +
            schemeHtml(candidate.scheme, schemeText(candidate.scheme), theme) + "</td>" +
            numberCell(costText(candidate, sized)) + numberCell(speedupText(choice, candidate)) +
            numberCell(lossText(candidate)) + "</tr>" + row +
            "<td colspan=4 class='muted verdict'>" + remarkHtml(node, candidate, runtime) +
            "</td></tr>";
  }
  QStringList notes;
  if (timed) notes << "Timed in " + escaped(describe_runtime(runtime)) + '.';
  if (std::ranges::any_of(choice.candidates, &PrecisionCandidate::loss_is_estimate)) {
    notes << "A loss marked ≈ is estimated from another candidate's.";
  }
  return html + "</table>" +
         (notes.isEmpty()
              ? QString()
              : paragraph("<span class='muted'>" + notes.join(' ') + "</span>", "apart"));
}

QString weightsHtml(const TensorCharacteristics& weights) {
  return "<table cellspacing=0 class='apart'>" +
         factRow("<b>Weights</b>", countText(static_cast<double>(weights.size))) +
         factRow("Condition number", conditionText(weights)) +
         factRow("Sparsity", percentText(weights.sparsity)) +
         factRow("Numerical precision", numberText(weights.numerical_precision)) +
         factRow("Layout score", numberText(weights.memory_layout_score)) +
         factRow("Complexity", countText(weights.computational_complexity) + " flops a pass") +
         "</table>";
}

QString choiceHtml(const NodeSummary& node, const PrecisionRecommendation& choice,
                   const PrecisionResult& result, const Theme& theme) {
  const RuntimeIdentity& runtime = result.report.runtime;
  const PrecisionCandidate* chosen = chosen_candidate(choice);
  const QString label = chosen != nullptr ? labelText(*chosen) : schemeText(choice.scheme);
  QString facts = factRow("Scheme", "<b>" + schemeHtml(choice.scheme, label, theme) + "</b>");
  const QString algorithm =
      chosen != nullptr ? toText(algorithm_text(node, *chosen, runtime)) : QString();
  if (!algorithm.isEmpty()) facts += factRow("Kernel", algorithm);
  facts += runsAsRow(choice);
  facts += factRow("Loss", lossText(choice) + " at the model's outputs");
  if (const PrecisionCandidate* rounded = sensitivity_of(choice)) {
    const RoundingErrors* errors = rounding_errors_of(choice);
    facts += factRow(
        "Sensitivity",
        lossText(*rounded) + " in " + schemeText(rounded->scheme) +
            (errors != nullptr ? ", most from " + toText(kErrorCauseNames.name(errors->cause))
                               : ""));
  }
  const bool timed = chosen != nullptr && chosen->time;
  facts += result.cost == CostMeasure::Size
               ? factRow("Smaller", speedupText(choice) + " in bytes")
               : factRow("Speed-up",
                         speedupText(choice) +
                             (timed ? " in " + escaped(runtime_title(runtime)) : ", estimated"));
  if (chosen != nullptr && std::isfinite(chosen->snr_db)) {
    facts += factRow("Its output", numberText(chosen->snr_db) + " dB signal to noise");
  }
  facts += factRow("Confidence", QString::number(choice.confidence, 'f', 2));
  return "<table cellspacing=0 class='apart'>" + facts + "</table>" +
         paragraph(escaped(choice.reasoning), "apart") +
         candidatesHtml(node, choice, result, theme) +
         (choice.weights ? weightsHtml(*choice.weights) : QString());
}

QString nodeHtml(const PrecisionScene& scene, NodeId id, const Theme& theme) {
  const GraphSummary& graph = *scene.graph;
  const NodeSummary& node = graph.nodes[id];
  const auto mention = [&](NodeId other) {
    return escaped(graph.nodes[other].op) + " “" + escaped(graph.nodes[other].name) + "”";
  };
  QString html = identityHtml(scene, node);
  if (node.parent) html += paragraph("In a subgraph of " + mention(*node.parent) + '.');
  if (!node.problem.empty()) return html + paragraph("Cannot run: " + escaped(node.problem), "bad");
  if (node.file_scheme) {
    return html + paragraph("The file has it in " + schemeText(*node.file_scheme) +
                            " already, and no plan changes that.");
  }

  if (const auto report = scene.report()) {
    if (const PrecisionRecommendation* choice = choiceOf(*report, id)) {
      return html + choiceHtml(node, *choice, *scene.result, theme);
    }
    const auto found = report->nodes.find(id);
    if (found != report->nodes.end()) {
      const QString ran = runsAsRow(found->second);
      if (!ran.isEmpty()) html += "<table cellspacing=0>" + ran + "</table>";
      return html + paragraph(escaped(found->second.reasoning), "apart");
    }
  }
  if (node.folded) return html + paragraph("Worked out when compiling, so it never runs.");
  if (node.untaken) return html + paragraph("Inputs of these shapes never take its branch.");
  if (node.fused_into) return html + paragraph("Runs inside " + mention(*node.fused_into) + '.');
  if (!node.is_layer()) return html;
  return html + paragraph("Its recommendation appears here after an analysis.", "muted");
}

QString attributesHtml(const NodeSummary& node) {
  if (node.attributes.empty()) return {};
  QString rows = factRow("<b>Attributes</b>", {});
  for (const auto& [name, text] : node.attributes) rows += factRow(escaped(name), escaped(text));
  return "<table cellspacing=0 class='apart'>" + rows + "</table>";
}

/// What the node's box reads and feeds. A node is a link to its id.
QString neighboursHtml(const GraphDiagram& diagram, NodeId id) {
  const std::optional<int> box = diagram.boxOfNode[id];
  QString rows;
  for (const bool reads : {true, false}) {
    int count = 0;
    for (const Route& route : diagram.layout.routes) {
      if (box != (reads ? route.edge.to : route.edge.from) || ++count > kMostNeighbours) continue;
      const DiagramBox& other = diagram.boxes[reads ? route.edge.from : route.edge.to];
      QString name = other.name.section('/', -2).toHtmlEscaped();
      if (other.node) name = "<a href='#" + QString::number(*other.node) + "'>" + name + "</a>";
      const QString facts = other.title + (reads ? ' ' + other.shape : QString());
      rows += factRow(count > 1 ? ""
                      : reads   ? "<b>Reads</b>"
                                : "<b>Feeds</b>",
                      name + "<br><span class='muted'>" + facts.toHtmlEscaped() + "</span>");
    }
    if (count > kMostNeighbours)
      rows += factRow({}, QString("and %1 more").arg(count - kMostNeighbours));
  }
  return rows.isEmpty() ? rows : "<table cellspacing=0 class='apart'>" + rows + "</table>";
}

}  // namespace

NodeInspector::NodeInspector()
    : InspectorPage("Recommendation",
                    "p { margin-top: 0; margin-bottom: 10px } .apart { margin-top: 10px }"
                    ".label { padding-right: 14px; padding-bottom: 2px }"
                    ".cell { padding: 4px 4px 1px 4px; white-space: nowrap }"
                    ".verdict { padding: 0 4px 4px 4px; border-bottom: 1px solid %1 }") {
  setMinimumWidth(fontMetrics().horizontalAdvance('0') * kNarrowestChars);
  connect(this, &QTextBrowser::anchorClicked, this,
          [this](const QUrl& link) { nodePicked(link.fragment().toInt()); });
}

void NodeInspector::showNode(const PrecisionScene& scene, std::optional<NodeId> node) {
  if (std::exchange(node_, node) != node) verticalScrollBar()->setValue(0);
  setPage([scene, node](const Theme& theme) {
    if (!node)
      return paragraph(
          "Click a node in the graph or the table to see what is recommended for it, and why.",
          "muted");
    return nodeHtml(scene, *node, theme) + attributesHtml(scene.graph->nodes[*node]) +
           neighboursHtml(*scene.diagram, *node);
  });
}

}  // namespace assay::gui
