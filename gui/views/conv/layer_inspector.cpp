#include "gui/views/conv/layer_inspector.h"

#include <array>

#include "assay/tuning/layer_sizes.h"
#include "experiments/document/format.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/models/layer_table_model.h"

namespace assay::gui {
namespace {

const auto kTrialHeadings =
    std::to_array({"Time", "Predicted", "GFLOP/s", "Of the roof", "Scratch", "Error"});

QString trialCells(const ConvResult& result, const ConvLayer& layer, const MethodTrial& trial) {
  const QString error = QString::number(trial.error, 'e', 1);
  return numberCell(durationText(trial.time.median_ms)) +
         numberCell(durationText(layer.predicted_ms_of(trial))) +
         numberCell(numberText(layer.gflops(trial))) +
         numberCell(QString::number(100 * result.roofline_share(layer, trial), 'f', 0) + '%') +
         numberCell(toText(format_bytes(trial.scratch_bytes))) +
         numberCell(trial.rejected ? "<span class='bad'>" + error + ", too high</span>" : error);
}

QString algorithmRow(const ConvResult& result, const ConvLayer& layer,
                     ConvolutionAlgorithm algorithm, const Theme& theme) {
  const MethodTrial* trial = layer.tuning.best(algorithm);
  const QColor color = theme.style(toText(kConvolutionAlgorithmNames.name(algorithm))).color;
  const bool chosen = trial != nullptr && trial == layer.chosen();
  const QString start =
      (chosen ? "<tr bgcolor='" + theme.tint(color).name() + "'>" : "<tr>") + "<td class='cell'>" +
      swatchHtml(color) +
      escaped(describe_method(trial != nullptr ? trial->method : ConvolutionMethod{algorithm})) +
      (chosen ? " ✓" : "") + "</td>";
  if (trial != nullptr) return start + trialCells(result, layer, *trial) + "</tr>";
  const auto obstacle = layer.obstacles.find(algorithm);
  return start + "<td class='muted reason' colspan=" + QString::number(kTrialHeadings.size()) +
         '>' +
         (obstacle == layer.obstacles.end() ? "Not timed yet"
                                            : "Does not apply: " + escaped(obstacle->second)) +
         "</td></tr>";
}

QString picksHtml(const ConvLayer& layer) {
  QStringList picks;
  for (const auto& [chooser, pick] : layer.picks) {
    QString text = escaped(title_of(chooser)) + ": " + escaped(describe_method(pick.method));
    if (layer.chosen() != nullptr && pick.method != layer.chosen()->method) {
      text += " (regret " + regretText(layer.regret(chooser), pick.estimated) + ')';
    }
    picks << text;
  }
  return picks.isEmpty() ? QString()
                         : "<p class='after'>Picks of the " + picks.join(" · ") + "</p>";
}

QString layerHtml(const ConvResult& result, const ConvLayer& layer, const Theme& theme) {
  QStringList facts{countText(static_cast<double>(layer.geometry.macs())) + " MACs"};
  const std::string sizes = describe_layer(layer.geometry);
  if (sizes != layer.name) facts.prepend(escaped(sizes));
  QString html = "<p><b>" + escaped(layer.name) + "</b> &nbsp; <span class='muted'>" +
                 facts.join(" · ") +
                 "</span></p><table width='100%' cellspacing=0><tr class='muted'><td></td>";
  for (const char* heading : kTrialHeadings) html += numberCell(heading);
  html += "</tr>";
  for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
    html += algorithmRow(result, layer, algorithm, theme);
  }
  return html + "</table>" + picksHtml(layer) + "<p class='muted after'>" +
         escaped(roofline_caveat(result)) + "</p>";
}

}  // namespace

LayerInspector::LayerInspector()
    : InspectorPage("Candidates",
                    "p { margin-top: 0; margin-bottom: 4px }"
                    ".after { margin-top: 6px; margin-bottom: 0 } .reason { padding: 2px 4px }"
                    ".cell { padding: 2px 4px; white-space: nowrap }") {}

void LayerInspector::showLayer(const std::shared_ptr<const ConvResult>& result,
                               const ConvLayer* layer) {
  setPage([result, layer](const Theme& theme) -> QString {
    if (layer != nullptr) return layerHtml(*result, *layer, theme);
    return "<p class='muted'>Click a layer or a cell of the map to see its candidates.</p>";
  });
}

}  // namespace assay::gui
