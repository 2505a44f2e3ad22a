#include "gui/views/precision/precision_headline.h"

#include "gui/figures/figure_text.h"
#include "gui/figures/plan_text.h"
#include "gui/views/file_button.h"

namespace assay::gui {
namespace {

using Tone = ThemedLabel::Tone;

HeadlineText modelHeadline(const GraphSummary& graph, bool running) {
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

  HeadlineText text;
  text.figures = {
      unsupported == 0
          ? HeadlineFigure{running ? "Analysing…" : "Ready", "every node is supported"}
          : HeadlineFigure{"✕ Cannot run", pluralText(unsupported, "unsupported node"), Tone::Bad},
      {pluralText(std::ssize(graph.nodes), "node"),
       QString("%1 fused, %2 folded").arg(fused).arg(folded)},
      {macsText, "multiply-accumulates in one run"}};

  QStringList sentences;
  if (!graph.unsupported_ops.empty()) {
    QStringList operators;
    for (const std::string& op : graph.unsupported_ops) operators << toText(op);
    sentences << "Assay can draw this model, but lacks these operators: " + operators.join(", ") +
                     '.';
  } else if (unsupported > 0) {
    sentences << "Assay can draw this model, but not run it. Click a marked node to see why.";
  } else if (running) {
    sentences << "Plans appear in the chart as they are measured.";
  } else {
    sentences << "Choose samples and criteria, then press Analyse to find a scheme for each node.";
  }
  for (const std::string& note : graph.notes) sentences << toText(note);
  text.finding = sentences.join(' ');
  return text;
}

/// Where the figures are from. The vector path and the threads are those of Assay's own engine.
QString originText(const PrecisionResult& result) {
  const RuntimeIdentity& runtime = result.report.runtime;
  if (result.cost != CostMeasure::Time) {
    return "For " + toText(runtime_title(runtime)) + ", not timed · " +
           machineText(result.provenance);
  }
  if (!isOwnRuntime(runtime.name) || runtime.provider == kCommandProvider) {
    return toText(describe_runtime(runtime));
  }
  return runtimeText(runtime) + " on " + machineText(result.provenance);
}

HeadlineFigure lossFigure(const PlanVerdict& verdict, double budget) {
  if (!verdict.is_loss_known) return {"Not known", "loss: there are no samples", Tone::Bad};
  const Tone tone = verdict.loss_bound.value_or(verdict.loss) <= budget ? Tone::Normal : Tone::Bad;
  const QString samples = verdict.held_out_samples > 0
                              ? pluralText(verdict.held_out_samples, "held-out sample")
                              : pluralText(verdict.search_samples, "search sample");
  if (verdict.loss_bound.value_or(0) == 0)
    return {percentText(verdict.loss), "loss on " + samples, tone};
  return {percentText(verdict.loss) + " (≤ " + percentText(*verdict.loss_bound) + ')',
          "loss on " + samples + " (95% bound)", tone};
}

HeadlineText planHeadline(const PrecisionResult& result) {
  const PlanVerdict& verdict = result.report.verdict;
  const PrecisionCriteria& criteria = result.criteria;
  QString demands = "loss ≤ " + percentText(criteria.max_accuracy_loss);
  const bool slow = verdict.speedup < criteria.min_speedup && !verdict.meets_criteria;
  if (criteria.min_speedup > 1 || slow)
    demands += ", speed-up ≥ " + ratioText(criteria.min_speedup);

  QString speedup = "speed-up, estimated from bitops";
  if (result.cost == CostMeasure::Time) {
    speedup = "speed-up in " + toText(runtime_title(result.report.runtime));
  }
  QString predicted;
  if (verdict.predicted_speedup) predicted += ' ' + ratioText(*verdict.predicted_speedup);
  if (verdict.predicted_loss) predicted += ' ' + percentText(*verdict.predicted_loss);
  if (!predicted.isEmpty()) predicted = " · predicted " + predicted.trimmed().replace(' ', ", ");
  QStringList sentences{toText(verdict.finding)};
  for (const std::string& note : describe_judging(verdict)) sentences << toText(note);
  for (const std::string& note : result.graph.notes) sentences << toText(note);
  const QString samples = inputPath(result.provenance, "samples");

  return {{verdict.meets_criteria
               ? HeadlineFigure{"✓ Meets criteria", demands, Tone::Good}
               : HeadlineFigure{verdict.is_loss_known ? "✕ Misses criteria" : "? Not checked",
                                demands, Tone::Bad},
           {speedupText(result.report), speedup, slow ? Tone::Bad : Tone::Normal},
           lossFigure(verdict, criteria.max_accuracy_loss),
           {percentText(verdict.int8_mac_share), "of MACs in 8 bits"}},
          sentences.join(' '),
          originText(result) + " · " +
              (samples.isEmpty() ? "synthetic inputs" : shortPath(samples)) + predicted};
}

}  // namespace

HeadlineText headlineOf(const PrecisionDocument& document) {
  if (document.report()) return planHeadline(*document.result);
  if (document.graph) return modelHeadline(*document.graph, document.result != nullptr);
  return {{{"No model", "nothing to analyse"}},
          "Choose a model above, or drop an .onnx file here."};
}

}  // namespace assay::gui
