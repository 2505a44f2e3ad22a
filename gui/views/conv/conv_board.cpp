#include "gui/views/conv/conv_board.h"

#include <QApplication>
#include <QBoxLayout>
#include <QEvent>
#include <QHeaderView>
#include <QPainter>
#include <QSplitter>
#include <QStyledItemDelegate>
#include <algorithm>
#include <optional>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/models/layer_table_model.h"
#include "gui/views/board_parts.h"
#include "gui/views/dialogs.h"
#include "gui/views/panel.h"
#include "gui/views/table_view.h"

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
  text.figures.push_back(
      {durationText(result->total_ms()), "for " + counted + ", as chosen", Tone::Good});
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    text.figures.push_back(regretFigure(*result, chooser, edited));
  }
  QStringList sentences{toText(conv_finding(*result))};
  sentences << toTexts(result->notes) << toText(records_note(*result));
  text.finding = sentences.join(' ').trimmed();
  return text;
}

constexpr int kTimeBarHeight = 4;
constexpr int kTimeCellMargin = 4;
constexpr double kMarkFontScale = 0.8;

// A bar that is off the scale ends in an arrow.
void paintTimeBar(QPainter& painter, const QRectF& track, double length, const QColor& color) {
  QRectF bar = track;
  bar.setWidth(length > 1 ? track.width() - 2 * kTimeBarHeight : track.width() * length);
  painter.fillRect(bar, color);
  if (length <= 1) return;
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawPolygon(QPolygonF({bar.topRight() - QPointF(0, 2), bar.bottomRight() + QPointF(0, 2),
                                 QPointF(track.right(), track.center().y())}));
}

// From `left` rightwards.
void paintMarks(QPainter& painter, const QString& marks, double left, const QRectF& line,
                const Theme& theme) {
  QFont small = painter.font();
  small.setBold(true);
  small.setPointSizeF(QFontInfo(small).pointSizeF() * kMarkFontScale);
  painter.setFont(small);
  const double side = QFontMetricsF(small).height();
  QRectF badge(left, line.center().y() - side / 2, side * 0.9, side);
  for (const QChar mark : marks) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(blend(theme.background, theme.text, 0.16F));
    painter.drawRoundedRect(badge, 3, 3);
    painter.setPen(theme.text);
    painter.drawText(badge, Qt::AlignCenter, mark);
    badge.translate(badge.width() + 1, 0);
  }
}

/// Draws one algorithm's column of a LayerTableModel: the time over a bar, and the picks' marks.
class TimeBarDelegate : public QStyledItemDelegate {
 public:
  /// `style` names the algorithm, as Theme::style() takes it.
  TimeBarDelegate(QString style, QObject* parent)
      : QStyledItemDelegate(parent), style_(std::move(style)) {}

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    QApplication::style()->drawPrimitive(QStyle::PE_PanelItemViewItem, &option, painter,
                                         option.widget);
    const Theme theme(option.palette);
    const QRectF room = option.rect.adjusted(kTimeCellMargin, 1, -kTimeCellMargin, -3);
    const QRectF line = room.adjusted(0, 0, 0, -kTimeBarHeight);
    const bool chosen = index.data(LayerTableModel::ChosenRole).toBool();
    const QVariant length = index.data(LayerTableModel::BarRole);
    painter->save();
    painter->setClipRect(option.rect);
    painter->setRenderHint(QPainter::Antialiasing);
    if (length.isValid()) {
      paintTimeBar(*painter, QRectF(line.bottomLeft(), room.bottomRight()), length.toDouble(),
                   theme.style(style_).color);
    }
    QFont font = option.font;
    font.setBold(chosen);
    painter->setFont(font);
    painter->setPen(chosen ? theme.text : theme.mutedText);
    const QString text = index.data().toString();
    painter->drawText(line, Qt::AlignLeft | Qt::AlignVCenter, text);
    paintMarks(*painter, (chosen ? "✓" : "") + index.data(LayerTableModel::MarksRole).toString(),
               line.left() + QFontMetricsF(font).horizontalAdvance(text) + kTimeCellMargin, line,
               theme);
    painter->restore();
  }

 private:
  QString style_;
};

// In widths of a digit.
constexpr int kRegretColumnChars = 7;
constexpr int kTimeColumnChars = 15;  // A bold time and four marks.
constexpr int kLayerNameChars = 22;   // Beyond this the bars get the room.
constexpr int kShortestNameChars = 15;

}  // namespace

/// Each algorithm's time by layer, with the picks marked and their regrets. It can be sorted.
class LayerTable : public Panel {
 public:
  LayerTable() : Panel("Time by layer") {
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
    addTool(named(newCaption(key + ' '), "Key",
                  "A small letter picks a slower tile of that algorithm"));
  }

  void setResult(std::shared_ptr<const ConvResult> result) {
    const QSignalBlocker quiet(table_);
    model_->setResult(std::move(result));
  }

  RowTable& rows() const { return *table_; }

 protected:
  void resizeEvent(QResizeEvent* /*event*/) override {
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
    const int each = std::max(kTimeColumnChars * digit, (room - kLayerNameChars * digit) /
                                                            static_cast<int>(algorithms.size()));
    for (const ConvolutionAlgorithm algorithm : algorithms) {
      table_->setColumnWidth(model_->columnOf(algorithm), each);
      room -= each;
    }
    table_->setColumnWidth(0, std::max(kShortestNameChars * digit, room));
  }

  void changeEvent(QEvent* event) override {
    if (event->type() == QEvent::PaletteChange) tintSelection();
  }

 private:
  // The usual highlight would drown the bars' colours.
  void tintSelection() {
    const Theme theme(palette());
    QPalette tinted;
    tinted.setColor(QPalette::Highlight,
                    blend(theme.background, palette().color(QPalette::Highlight), 0.25F));
    tinted.setColor(QPalette::HighlightedText, theme.text);
    table_->setPalette(tinted);
  }

  LayerTableModel* model_ = new LayerTableModel;
  RowTable* table_ = new RowTable("Time by layer", 10, model_);
};

ConvBoard::ConvBoard() : table_(new LayerTable) {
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

  const auto selectLayer = [this](int layer) {
    select(layer, std::nullopt);
    picked();
  };
  connect(&table_->rows(), &RowTable::rowPicked, this, selectLayer);
  connect(roofline_, &RooflineChart::layerClicked, this, selectLayer);
  connect(winners_, &WinnerChart::cellClicked, this, [this](int cell) {
    select(std::nullopt, cell);
    picked();
  });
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

void ConvBoard::setUntimed(std::shared_ptr<const ConvResult> layers, const QString& finding) {
  setResult(std::move(layers));
  headline_->setText({.finding = finding});
}

void ConvBoard::selectNode(std::optional<NodeId> node) {
  if (!result_) return;
  const auto found = std::ranges::find(result_->layers, node, &ConvLayer::id);
  if (!node || found == result_->layers.end()) return select(std::nullopt, std::nullopt);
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
