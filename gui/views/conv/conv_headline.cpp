#include "gui/views/conv/conv_headline.h"

#include "experiments/studies/conv/conv_finding.h"
#include "gui/figures/figure_text.h"
#include "gui/models/layer_table_model.h"
#include "gui/views/file_button.h"

namespace assay::gui {
namespace {

HeadlineFigure regretFigure(const ConvResult& result, ConvChooser chooser, bool edited) {
  const ConvStanding standing = result.standing(chooser);
  QString caption = "regret of the " + toText(title_of(chooser));
  if (edited && chooser != ConvChooser::FixedRule) caption += ", edited";
  return {regretText(standing.regret, standing.estimated) + "×", caption};
}

QString convSourceText(const ConvResult& result) {
  QStringList parts;
  for (const InputFile& input : result.provenance.inputs) parts << shortPath(toText(input.path));
  parts << toText(kSchemeNames.name(result.scheme)) << machineText(result.provenance);
  return parts.join(" · ");
}

}  // namespace

HeadlineText headlineOf(const ConvResult* result, bool edited) {
  if (result == nullptr) {
    return {.finding = "Choose a layer list or a model, and press Run to time its layers."};
  }
  HeadlineText text{.footnote = convSourceText(*result)};
  const int64_t timed = result->timed_layers();
  if (timed == 0) {
    text.finding = result->hints ? "Timing the layers…" : "Measuring this machine…";
    return text;
  }
  const QString all = pluralText(std::ssize(result->layers), "layer");
  const QString counted =
      timed < std::ssize(result->layers) ? QString::number(timed) + " of " + all : all;
  text.figures.push_back({durationText(result->total_ms()), "for " + counted + ", as chosen",
                          ThemedLabel::Tone::Good});
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    text.figures.push_back(regretFigure(*result, chooser, edited));
  }
  QStringList sentences{toText(conv_finding(*result))};
  for (const std::string& note : result->notes) sentences << toText(note);
  text.finding = (sentences << toText(records_note(*result))).join(' ').trimmed();
  return text;
}

}  // namespace assay::gui
