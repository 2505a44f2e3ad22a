#include "gui/views/conv/conv_board.h"

#include <QBoxLayout>
#include <QSplitter>
#include <algorithm>

#include "experiments/studies/conv/conv_result.h"
#include "gui/figures/conv_charts.h"
#include "gui/figures/figure_text.h"
#include "gui/models/layer_table_model.h"
#include "gui/views/board_parts.h"
#include "gui/views/conv/layer_inspector.h"
#include "gui/views/conv/layer_table.h"
#include "gui/views/dialogs.h"
#include "gui/views/headline.h"
#include "gui/views/panel.h"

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
  parts << toText(kSchemeNames.name(result.scheme)) << toText(describe_machine(result.provenance));
  return parts.join(" · ");
}

/// `result` may be null. `edited` says that its hints are the user's, and not the measured ones.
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
  sentences << toTexts(result->notes) << toText(records_note(*result));
  text.finding = sentences.join(' ').trimmed();
  return text;
}

}  // namespace

ConvBoard::ConvBoard()
    : headline_(new Headline),
      table_(new LayerTable),
      inspector_(new LayerInspector),
      roofline_(new RooflineChart),
      winners_(new WinnerChart) {
  const auto key = [](const QString& text) {
    auto* label = newCaption(text + ' ');
    label->setMinimumWidth(1);
    return label;
  };
  QSplitter* layers =
      splitterOf(Qt::Vertical, {{table_, 66}, {new Panel("Candidates", inspector_), 34}});
  QSplitter* charts = splitterOf(
      Qt::Vertical,
      {{new Panel("Roofline", roofline_, {key("less arithmetic can pass the roof")}), 50},
       {new Panel("Winner", winners_, {key("× over direct    ◥ the hints' rule misses")}), 50}});
  layOutColumn(this, {headline_, {splitterOf(Qt::Horizontal, {{layers, 62}, {charts, 38}}), 1}});

  const auto selectLayer = [this](int layer) { select(layer, std::nullopt); };
  connect(&table_->rows(), &RowTable::rowPicked, this, selectLayer);
  connect(roofline_, &RooflineChart::layerClicked, this, selectLayer);
  connect(winners_, &WinnerChart::cellClicked, this,
          [this](int cell) { select(std::nullopt, cell); });
  setResult(nullptr);
}

void ConvBoard::setResult(std::shared_ptr<const ConvResult> result, bool edited) {
  const bool sameLayers =
      result && result_ &&
      std::ranges::equal(result->layers, result_->layers, {}, &ConvLayer::name, &ConvLayer::name);
  const bool keepsCell =
      cell_ && sameLayers && result->map && *cell_ < std::ssize(result->map->cells);
  result_ = std::move(result);
  headline_->setText(headlineOf(result_.get(), edited));
  table_->setResult(result_);
  if (keepsCell || (layer_ && sameLayers)) return select(layer_, cell_);
  select(result_ ? std::optional(0) : std::nullopt, std::nullopt);
  roofline_->resetZoom();
}

void ConvBoard::selectNode(NodeId node) {
  if (!result_) return;
  const auto found = std::ranges::find(result_->layers, node, &ConvLayer::id);
  if (found == result_->layers.end()) return;
  select(static_cast<int>(found - result_->layers.begin()), std::nullopt);
}

const ConvLayer* ConvBoard::selected() const {
  if (layer_) return &result_->layers[*layer_];
  return cell_ ? &result_->map->cells[*cell_] : nullptr;
}

void ConvBoard::select(std::optional<int> layer, std::optional<int> cell) {
  layer_ = layer;
  cell_ = cell;
  table_->rows().select(layer);
  roofline_->setResult(result_, layer);
  winners_->setResult(result_, cell);
  inspector_->showLayer(result_, selected());
}

}  // namespace assay::gui
