#include "gui/views/conv/conv_board.h"

#include <QBoxLayout>
#include <QSplitter>
#include <algorithm>

#include "gui/figures/roofline_chart.h"
#include "gui/figures/winner_chart.h"
#include "gui/views/board_parts.h"
#include "gui/views/conv/conv_headline.h"
#include "gui/views/conv/layer_inspector.h"
#include "gui/views/conv/layer_table.h"
#include "gui/views/themed_label.h"

namespace assay::gui {

ConvBoard::ConvBoard()
    : headline_(new Headline),
      table_(new LayerTable),
      inspector_(new LayerInspector),
      roofline_(new RooflineChart),
      winners_(new WinnerChart) {
  const auto key = [](const QString& text) {
    auto* label = new ThemedLabel(text + ' ', ThemedLabel::Tone::Muted);
    label->setMinimumWidth(1);
    return label;
  };
  QSplitter* layers =
      splitterOf(Qt::Vertical, {{table_, 66}, {new Panel("Candidates", inspector_), 34}});
  QSplitter* charts = splitterOf(
      Qt::Vertical,
      {{chartPanel("Roofline", roofline_, {key("less arithmetic can pass the roof")}), 50},
       {chartPanel("Winner", winners_, {key("× over direct    ◥ the hints' rule misses")}), 50}});
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(kBoardGap);
  layout->addWidget(headline_);
  layout->addWidget(splitterOf(Qt::Horizontal, {{layers, 62}, {charts, 38}}), 1);

  const auto selectLayer = [this](int layer) { select(layer, std::nullopt); };
  connect(table_, &LayerTable::layerPicked, this, selectLayer);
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
  table_->select(layer);
  roofline_->setResult(result_, layer);
  winners_->setResult(result_, cell);
  inspector_->showLayer(result_, selected());
}

}  // namespace assay::gui
