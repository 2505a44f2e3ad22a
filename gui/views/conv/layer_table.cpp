#include "gui/views/conv/layer_table.h"

#include <QBoxLayout>
#include <QEvent>
#include <QHeaderView>
#include <QScopedValueRollback>
#include <QSortFilterProxyModel>
#include <QTableView>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/views/board_parts.h"
#include "gui/views/conv/time_bar_delegate.h"
#include "gui/views/themed_label.h"

namespace assay::gui {
namespace {

// In widths of a digit.
constexpr int kRegretColumnChars = 7;
constexpr int kTimeColumnChars = 15;  // A bold time and four marks.
constexpr int kLayerNameChars = 22;   // Beyond this the bars get the room.
constexpr int kShortestNameChars = 15;

}  // namespace

LayerTable::LayerTable()
    : Panel("Time by layer"),
      model_(new LayerTableModel(this)),
      order_(new QSortFilterProxyModel(this)),
      table_(new QTableView) {
  order_->setSourceModel(model_);
  order_->setSortRole(LayerTableModel::SortRole);
  table_->setModel(order_);
  setUpRowTable(*table_, "Time by layer", 10);
  table_->horizontalHeader()->setStretchLastSection(true);
  for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
    table_->setItemDelegateForColumn(
        model_->columnOf(algorithm),
        new TimeBarDelegate(toText(kConvolutionAlgorithmNames.name(algorithm)), this));
  }
  body().addWidget(table_, 1);
  tintSelection();

  QString key = "✓ chosen";
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    const QString title =
        chooser == ConvChooser::CostModel ? "predicted" : toText(title_of(chooser));
    key += QString("    %1 %2").arg(markOf(chooser), title);
  }
  addTool(new ThemedLabel(key + ' ', ThemedLabel::Tone::Muted));
  connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& selected) {
            if (following_ || selected.isEmpty()) return;
            layerPicked(order_->mapToSource(selected.front().topLeft()).row());
          });
}

void LayerTable::setResult(std::shared_ptr<const ConvResult> result) {
  const QScopedValueRollback following(following_, true);
  model_->setResult(std::move(result));
}

void LayerTable::select(std::optional<int> layer) {
  const QScopedValueRollback following(following_, true);
  selectRow(*table_, order_->mapFromSource(model_->index(layer.value_or(-1), 0)));
}

void LayerTable::resizeEvent(QResizeEvent* /*event*/) {
  const int digit = fontMetrics().horizontalAdvance('0');
  int room = table_->width() - style()->pixelMetric(QStyle::PM_ScrollBarExtent);
  const std::vector<ConvolutionAlgorithm> algorithms = convolution_algorithms();
  // The regrets are in the inspector too, so they give way first.
  const bool cramped =
      room / digit < kShortestNameChars + kTimeColumnChars * std::ssize(algorithms) +
                         kRegretColumnChars * std::ssize(kConvChooserNames.entries);
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    table_->setColumnHidden(model_->columnOf(chooser), cramped);
    table_->setColumnWidth(model_->columnOf(chooser), kRegretColumnChars * digit);
    if (!cramped) room -= kRegretColumnChars * digit;
  }
  const int each = std::max(kTimeColumnChars * digit,
                            (room - kLayerNameChars * digit) / static_cast<int>(algorithms.size()));
  for (const ConvolutionAlgorithm algorithm : algorithms) {
    table_->setColumnWidth(model_->columnOf(algorithm), each);
    room -= each;
  }
  table_->setColumnWidth(0, std::max(kShortestNameChars * digit, room));
}

void LayerTable::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) tintSelection();
}

// The usual highlight would drown the bars' colours.
void LayerTable::tintSelection() {
  const Theme theme(palette());
  QPalette tinted;
  tinted.setColor(QPalette::Highlight,
                  blend(theme.background, palette().color(QPalette::Highlight), 0.25F));
  tinted.setColor(QPalette::HighlightedText, theme.text);
  table_->setPalette(tinted);
}

}  // namespace assay::gui
