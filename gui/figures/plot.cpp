#include "gui/figures/plot.h"

#include <qcustomplot.h>

#include <QColor>
#include <QLabel>
#include <QPainter>
#include <QVBoxLayout>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

/// Past this many points a line is a hairline: Qt takes seconds to stroke a wide, dense one.
constexpr int kMostPointsOfAWideLine = 4000;
/// So is one that goes up and down by this many times its own height, for the same reason.
constexpr double kMostSwingsOfAWideLine = 12;

QCPScatterStyle scatterOf(const SeriesStyle& style, const QColor& outline, double size) {
  const auto filled = [&](QCPScatterStyle::ScatterShape shape, double scale) {
    return QCPScatterStyle(shape, QPen(outline, 0.8), style.color, size * scale);
  };
  const auto drawn = [&](QCPScatterStyle::ScatterShape shape, double width, double scale) {
    return QCPScatterStyle(shape, QPen(style.color, width), Qt::NoBrush, size * scale);
  };
  switch (style.marker) {
    case Marker::Disc:
      return filled(QCPScatterStyle::ssCircle, 1);
    case Marker::Square:
      return filled(QCPScatterStyle::ssSquare, 0.9);
    case Marker::Triangle:
      return filled(QCPScatterStyle::ssTriangle, 1.1);
    case Marker::InvertedTriangle:
      return filled(QCPScatterStyle::ssTriangleInverted, 1.1);
    case Marker::Diamond:
      return filled(QCPScatterStyle::ssDiamond, 1.15);
    case Marker::Cross:
      return drawn(QCPScatterStyle::ssCross, 2, 0.7);
    case Marker::Plus:
      return drawn(QCPScatterStyle::ssPlus, 2, 1);
    case Marker::Star:
      return drawn(QCPScatterStyle::ssStar, 1.3, 1);
    case Marker::Box:
      return drawn(QCPScatterStyle::ssSquare, 1.3, 0.9);
    case Marker::Ring:
      break;
  }
  return drawn(QCPScatterStyle::ssCircle, 1.3, 1.12);
}

/// Gives a series the pen and the markers of the style `name`.
/// A hairline is one pixel of the device, so on a fine screen it is drawn again beside itself.
class SeriesGraph : public QCPGraph {
 public:
  using QCPGraph::QCPGraph;

 protected:
  void drawLinePlot(QCPPainter* painter, const QVector<QPointF>& lines) const override {
    QCPGraph::drawLinePlot(painter, lines);
    const double ratio = painter->device()->devicePixelRatio();
    if (pen().widthF() > 0 || ratio <= 1) return;
    painter->save();
    painter->translate(1 / ratio, 1 / ratio);
    QCPGraph::drawLinePlot(painter, lines);
    painter->restore();
  }

  void drawLegendIcon(QCPPainter* painter, const QRectF& rect) const override {
    QCPGraph::drawLegendIcon(painter, rect);
    if (pen().widthF() > 0 || lineStyle() == lsNone) return;
    painter->setPen(QPen(pen().color(), 1.5, pen().style()));
    painter->drawLine(QLineF(rect.left(), rect.center().y(), rect.right(), rect.center().y()));
  }
};

bool isJagged(const QCPGraph& graph) {
  double travel = 0;
  for (int i = 1; i < graph.dataCount(); ++i)
    travel += std::abs(graph.dataMainValue(i) - graph.dataMainValue(i - 1));
  bool found = false;
  return travel > kMostSwingsOfAWideLine * graph.getValueRange(found).size();
}

void styleSeries(QCPGraph& graph, const QString& name, Plot::Look look, const Theme& theme) {
  using Look = Plot::Look;
  const SeriesStyle style = theme.style(name);
  graph.setPen(QPen(style.color, 1.5, style.line));
  if (look == Look::Faint) {
    graph.setPen(QPen(blend(theme.background, style.color, 0.55F), 1, style.line));
  } else if (look == Look::LineAndDots) {
    graph.setScatterStyle(scatterOf(style, theme.background, 7));
  } else if (look == Look::Markers) {
    graph.setScatterStyle(scatterOf(style, theme.background, 11.5));
    graph.setLineStyle(QCPGraph::lsNone);
  } else if (look == Look::Dots || look == Look::Cloud) {
    graph.setScatterStyle(look == Look::Dots ? scatterOf(style, theme.background, 7)
                                             : scatterOf(style, style.color, 3.5));
    graph.setLineStyle(QCPGraph::lsNone);
  }
  const bool dense = graph.dataCount() > kMostPointsOfAWideLine;
  if (dense || isJagged(graph)) {
    QPen hairline = graph.pen();
    hairline.setWidth(0);
    graph.setPen(hairline);
    graph.setAntialiased(!dense);
  }
}

/// Lists the series under the chart, in as few rows as `width` allows. Hidden ones are struck out.
void layOutLegend(QCustomPlot& canvas, std::span<QCPGraph* const> listed, int width,
                  const QColor& hiddenColor) {
  QCPLegend& legend = *canvas.legend;
  const QFontMetrics metrics(legend.font());
  const int padding =
      legend.iconSize().width() + legend.iconTextPadding() + legend.columnSpacing() + 1;
  const auto widthWith = [&](size_t columns) {
    std::vector<int> widths(columns);
    for (size_t i = 0; i < listed.size(); ++i) {
      const int needed = metrics.size(0, listed[i]->name()).width() + padding;
      widths[i % columns] = std::max(widths[i % columns], needed);
    }
    return std::accumulate(widths.begin(), widths.end(), 2 * legend.margins().left());
  };
  size_t columns = std::max<size_t>(listed.size(), 1);
  while (columns > 1 && widthWith(columns) > width) --columns;

  legend.clearItems();
  legend.setWrap(static_cast<int>(columns));
  legend.setFillOrder(QCPLegend::foColumnsFirst);
  for (QCPGraph* graph : listed) {
    graph->addToLegend();
    if (graph->visible()) continue;
    QFont struck = legend.font();
    struck.setStrikeOut(true);
    legend.itemWithPlottable(graph)->setFont(struck);
    legend.itemWithPlottable(graph)->setTextColor(hiddenColor);
  }

  // The legend has a row of its own, so that it hides no data. Empty, it would narrow the chart.
  QCPLayoutGrid& rows = *canvas.plotLayout();
  legend.setVisible(!listed.empty());
  if (listed.empty() && legend.layout() == &rows) {
    rows.take(&legend);
    rows.simplify();
  } else if (!listed.empty() && legend.layout() != &rows) {
    rows.addElement(1, 0, &legend);
    rows.setRowStretchFactor(1, 0.001);
  }
}

constexpr int kReadOutReach = 12;       // Pixels from the pointer to a point.
constexpr double kAxisHeadroom = 0.07;  // Of the range, so that no marker is cut by the frame.

constexpr double kKeyZoomStep = 1.25;

std::string columnTitle(const QCPAxis& axis, const QString& unit) {
  const QString label = axis.label().section('\n', 0, 0);
  return (unit.isEmpty() ? label : label + " (" + unit.trimmed() + ')').toStdString();
}

QCPRange withHeadroom(const QCPRange& range) {
  const double size = range.size() > 0 ? range.size() : std::max(1.0, std::abs(range.upper));
  const double below = size * kAxisHeadroom;
  return {range.lower - below, range.lower + size + below};
}

}  // namespace

class Plot::Underlay : public QCPLayerable {
 public:
  explicit Underlay(const Plot& plot) : QCPLayerable(plot.canvas_, "main"), plot_(plot) {}

 protected:
  QRect clipRect() const override { return mParentPlot->axisRect()->rect(); }
  void applyDefaultAntialiasingHint(QCPPainter* painter) const override {
    painter->setAntialiasing(false);
  }
  void draw(QCPPainter* painter) override { plot_.paintUnderlay(*painter); }

 private:
  const Plot& plot_;
};

Plot::Plot(const QString& name, const QString& emptyText)
    : canvas_(new QCustomPlot(this)), readOut_(new QLabel(canvas_)), emptyText_(new QLabel(this)) {
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->addWidget(canvas_);
  layout->addWidget(emptyText_);
  setAccessibleName(name);
  setMinimumSize(300, 200);
  setFocusPolicy(Qt::StrongFocus);
  canvas_->setFocusPolicy(Qt::NoFocus);
  new Underlay(*this);  // The canvas owns it.

  emptyText_->setTextFormat(Qt::PlainText);
  emptyText_->setText(emptyText);
  emptyText_->setAlignment(Qt::AlignCenter);
  emptyText_->setWordWrap(true);
  emptyText_->setMargin(24);
  readOut_->setTextFormat(Qt::PlainText);
  readOut_->setAttribute(Qt::WA_TransparentForMouseEvents);
  readOut_->setAutoFillBackground(true);
  readOut_->setFrameShape(QFrame::Box);
  readOut_->setMargin(5);
  readOut_->hide();

  canvas_->plotLayout()->setRowSpacing(0);
  canvas_->legend->setBorderPen(Qt::NoPen);
  canvas_->legend->setBrush(Qt::NoBrush);

  canvas_->legend->setIconTextPadding(7);  // Unclipped, a line overshoots its icon by 5.
  canvas_->legend->setRowSpacing(2);
  canvas_->legend->setMargins({12, 0, 4, 4});
  canvas_->setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
  // Otherwise each chart of a view would paint the window by itself, one after another.
  canvas_->setPlottingHint(QCP::phImmediateRefresh, false);
  // A timer and not a posted call, so that input is handled between a change and its drawing.
  replotting_.setSingleShot(true);
  replotting_.setInterval(1);
  replotting_.callOnTimeout(canvas_, [this] { canvas_->replot(); });

  connect(canvas_, &QCustomPlot::beforeReplot, this, &Plot::stretchLevels);
  connect(canvas_, &QCustomPlot::mousePress, this, [this](const QMouseEvent* event) {
    pressed_ = event->pos();
    if (event->button() == Qt::LeftButton) toggleLegendEntry(pressed_);
  });
  connect(canvas_, &QCustomPlot::mouseRelease, this, [this](const QMouseEvent* event) {
    const bool still =
        (event->pos() - pressed_).manhattanLength() < QApplication::startDragDistance();
    if (event->button() == Qt::LeftButton && still) clickAt(pressed_);
  });
  connect(canvas_, &QCustomPlot::mouseDoubleClick, this, [this](const QMouseEvent* event) {
    if (!toggleLegendEntry(event->pos())) resetZoom();
  });
  connect(canvas_, &QCustomPlot::mouseWheel, this, [this] {
    zoomed_ = true;
    pointer_.reset();
    readOut_->hide();
  });
  connect(canvas_, &QCustomPlot::mouseMove, this, [this](const QMouseEvent* event) {
    if (event->buttons().testFlag(Qt::LeftButton)) zoomed_ = true;
    pointer_ = event->pos();
    showReadOut(*pointer_);
  });
  applyTheme();
}

void Plot::setAxes(const PlotAxis& x, const PlotAxis& y) {
  x_ = x;
  y_ = y;
  x_.applyTo(*canvas_->xAxis);
  y_.applyTo(*canvas_->yAxis);
}

void Plot::setEmptyText(const QString& text) { emptyText_->setText(text); }

int Plot::addSeries(const QString& title, const QString& style, Look look,
                    std::span<const QPointF> points) {
  const int index = static_cast<int>(series_.size());
  series_.push_back({title, style, look, new SeriesGraph(canvas_->xAxis, canvas_->yAxis)});
  series_.back().graph->setName(title);
  applyStyle(series_.back());
  addPoints(index, points);
  return index;
}

void Plot::applyStyle(const Series& series) const {
  styleSeries(*series.graph, series.style, series.look, Theme(palette()));
}

void Plot::addPoints(int series, std::span<const QPointF> points) {
  Series& target = series_.at(series);
  QVector<QCPGraphData> placed;
  for (const QPointF& point : points) {
    if (std::isfinite(point.x()) && std::isfinite(point.y())) {
      placed.push_back({x_.position(point.x()), y_.position(point.y())});
      if (!std::isfinite(placed.back().value)) continue;
      target.lowest = std::min(target.lowest, placed.back().value);
      target.highest = std::max(target.highest, placed.back().value);
    }
  }
  const bool wasWide = target.graph->dataCount() <= kMostPointsOfAWideLine;
  target.graph->data()->add(placed, std::ranges::is_sorted(placed, {}, &QCPGraphData::key));
  if (wasWide) applyStyle(target);
  if (placed.size() < std::ssize(points)) {
    const bool none = target.graph->data()->isEmpty();
    target.graph->setName(target.title + (none ? ": not finite" : ": some not finite"));
  }
}

void Plot::clearSeries() {
  canvas_->clearGraphs();
  series_.clear();
  frame_.reset();
  readOut_->hide();
}

void Plot::redraw() {
  canvas_->setVisible(!isEmpty());
  emptyText_->setVisible(isEmpty());
  showChosenSeries();
  if (!zoomed_) fitAxes();
  std::vector<QCPGraph*> listed;
  for (const Series& series : series_) {
    if (!legendHidden_ && series.look != Look::Faint) listed.push_back(series.graph);
  }
  layOutLegend(*canvas_, listed, width(), Theme(palette()).line);
  if (pointer_) showReadOut(*pointer_);  // It follows a chart that is redrawn live.
  if (!replotting_.isActive()) replotting_.start();
}

void Plot::resetZoom() {
  zoomed_ = false;
  redraw();
}

QStringList Plot::seriesTitles() const {
  QStringList titles;
  for (const Series& series : series_) {
    if (series.look != Look::Faint) titles << series.title;
  }
  titles.removeDuplicates();
  return titles;
}

void Plot::setShown(const QString& title, bool shown) {
  if (shown) {
    hidden_.erase(title);
  } else {
    hidden_.insert(title);
  }
  redraw();
}

Table Plot::table() const {
  Table table{
      {"series", columnTitle(*canvas_->xAxis, x_.unit), columnTitle(*canvas_->yAxis, y_.unit)}, {}};
  for (const Series& series : series_) {
    if (!series.graph->visible()) continue;
    const std::string title = series.title.toStdString();
    for (const QCPGraphData& placed : *series.graph->data()) {
      const bool level = series.look == Look::Level;
      table.rows.push_back({title, level ? Cell() : x_.value(placed.key), y_.value(placed.value)});
      if (level) break;
    }
  }
  return table;
}

std::vector<QPointF> Plot::points(const QString& title) const {
  std::vector<QPointF> points;
  for (const Series& series : series_) {
    if (series.title != title) continue;
    for (const QCPGraphData& placed : *series.graph->data()) {
      points.emplace_back(x_.value(placed.key), y_.value(placed.value));
    }
  }
  return points;
}

QPointF Plot::pixelOf(QPointF point) const {
  return {canvas_->xAxis->coordToPixel(x_.position(point.x())),
          canvas_->yAxis->coordToPixel(y_.position(point.y()))};
}

QPointF Plot::pointAt(QPointF pixel) const {
  return {x_.value(canvas_->xAxis->pixelToCoord(pixel.x())),
          y_.value(canvas_->yAxis->pixelToCoord(pixel.y()))};
}

void Plot::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange || event->type() == QEvent::FontChange) applyTheme();
}

void Plot::keyPressEvent(QKeyEvent* event) {
  const bool closer = event->key() == Qt::Key_Plus || event->key() == Qt::Key_Equal;
  if (event->key() == Qt::Key_0) {
    resetZoom();
  } else if ((closer || event->key() == Qt::Key_Minus) &&
             canvas_->interactions().testFlag(QCP::iRangeZoom)) {
    zoomed_ = true;
    for (QCPAxis* axis : {canvas_->xAxis, canvas_->yAxis}) {
      axis->scaleRange(closer ? 1 / kKeyZoomStep : kKeyZoomStep);
    }
    redraw();
  } else {
    QWidget::keyPressEvent(event);
  }
}

void Plot::resizeEvent(QResizeEvent* /*event*/) { redraw(); }

void Plot::leaveEvent(QEvent* /*event*/) {
  pointer_.reset();
  readOut_->hide();
}

void Plot::applyTheme() {
  const Theme theme(palette());
  canvas_->setBackground(theme.background);
  canvas_->legend->setTextColor(theme.text);
  canvas_->legend->setFont(font());
  canvas_->legend->setIconSize(18, fontMetrics().height() + 2);
  for (QCPAxis* axis : {canvas_->xAxis, canvas_->yAxis}) {
    axis->setBasePen(theme.line);
    axis->setTickPen(theme.line);
    axis->setTickLength(0, 4);
    axis->setTickLabelColor(theme.mutedText);
    axis->setTickLabelFont(font());
    axis->setLabelColor(theme.text);
    axis->setLabelFont(font());
    axis->grid()->setPen(theme.grid);
    axis->grid()->setZeroLinePen(Qt::NoPen);
  }
  QPalette labels = palette();
  labels.setColor(QPalette::Window, theme.background);
  readOut_->setPalette(labels);
  labels.setColor(QPalette::WindowText, theme.mutedText);
  emptyText_->setPalette(labels);
  for (const Series& series : series_) applyStyle(series);
  redraw();
}

// A faint line goes with the series of its style.
void Plot::showChosenSeries() {
  std::set<QString> hiddenStyles;
  for (const Series& series : series_) {
    if (!isShown(series.title)) hiddenStyles.insert(series.style);
  }
  for (const Series& series : series_) {
    series.graph->setVisible(series.look == Look::Faint ? !hiddenStyles.contains(series.style)
                                                        : isShown(series.title));
  }
}

bool Plot::toggleLegendEntry(QPoint pointer) {
  const auto hit = std::ranges::find_if(series_, [&](const Series& series) {
    const QCPPlottableLegendItem* entry = canvas_->legend->itemWithPlottable(series.graph);
    return entry != nullptr && entry->outerRect().contains(pointer);
  });
  if (hit != series_.end()) setShown(hit->title, !isShown(hit->title));
  return hit != series_.end();
}

void Plot::fitAxes() {
  const QRectF kept = frame_.value_or(QRectF(anchor_, anchor_));
  QCPRange x(x_.position(kept.left()), x_.position(kept.right()));
  QCPRange y(y_.position(kept.top()), y_.position(kept.bottom()));
  for (const Series& series : series_) {
    if (series.lowest > series.highest || !series.graph->visible()) continue;
    y.expand(QCPRange(series.lowest, series.highest));
    bool found = false;
    if (series.look != Look::Level) x.expand(series.graph->getKeyRange(found));
  }
  canvas_->xAxis->setRange(withHeadroom(x));
  canvas_->yAxis->setRange(withHeadroom(y));
}

void Plot::stretchLevels() {
  const QCPRange range = canvas_->xAxis->range();
  for (const Series& series : series_) {
    if (series.look != Look::Level || series.graph->data()->isEmpty()) continue;
    const double level = series.graph->dataMainValue(0);
    series.graph->setData({range.lower, range.upper}, {level, level}, true);
  }
}

void Plot::showReadOut(QPoint pointer) {
  QStringList lines;
  for (int index = 0; index < std::ssize(series_); ++index) {
    const Series& series = series_[index];
    if (series.look == Look::Level || !series.graph->visible()) continue;
    const QCPGraphDataContainer& placed = *series.graph->data();
    const auto end = placed.findEnd(canvas_->xAxis->pixelToCoord(pointer.x() + kReadOutReach));
    std::optional<QPointF> nearest;
    double reach = kReadOutReach;
    for (auto at = placed.findBegin(canvas_->xAxis->pixelToCoord(pointer.x() - kReadOutReach));
         at != end; ++at) {
      const double distance =
          QLineF(series.graph->coordsToPixels(at->key, at->value), pointer).length();
      if (distance >= reach) continue;
      reach = distance;
      nearest = QPointF(x_.value(at->key), y_.value(at->value));
    }
    if (!nearest) continue;
    lines << series.title + ": " + y_.text(nearest->y(), numberText(nearest->y())) + " at " +
                 x_.text(nearest->x(), numberText(nearest->x())) + detailOf(index, *nearest);
  }
  if (lines.isEmpty() && canvas_->axisRect()->rect().contains(pointer)) {
    lines = underlayAt(pointAt(pointer)).split('\n', Qt::SkipEmptyParts);
  }
  readOut_->setVisible(!lines.isEmpty());
  readOut_->setText(lines.join('\n'));
  readOut_->setWordWrap(false);
  readOut_->adjustSize();
  if (const int room = canvas_->width(); readOut_->width() > room) {
    readOut_->setWordWrap(true);
    readOut_->resize(room, readOut_->heightForWidth(room));
  }
  const int above = pointer.y() - readOut_->height() - kReadOutReach;
  readOut_->move(std::max(0, std::min(pointer.x(), canvas_->width() - readOut_->width())),
                 above >= 0 ? above : pointer.y() + 2 * kReadOutReach);
}

Table BarChart::table() const {
  Table table{{"from", "to", counted_ + 's'}, {}};
  table.rows.reserve(bars_.size());
  for (const QRectF& bar : bars_) table.rows.push_back({bar.left(), bar.right(), bar.height()});
  return table;
}

void BarChart::setBars(double left, double width, std::span<const int64_t> counts) {
  clearBars();
  if (counts.empty()) return;
  bars_.reserve(counts.size());
  for (const int64_t count : counts)
    bars_.emplace_back(left + width * std::ssize(bars_), 0, width, count);
  setFrame(QRectF(left, 0, width * std::ssize(bars_), std::ranges::max(counts)));
}

void BarChart::clearBars() {
  bars_.clear();
  clearSeries();
}

const QRectF* BarChart::barAt(double x) const {
  const auto bar = std::ranges::lower_bound(bars_, x, {}, &QRectF::right);
  return bar == bars_.end() || x < bar->left() ? nullptr : &*bar;
}

void BarChart::paintBars(QPainter& painter, double foot) const {
  const QColor color = Theme(palette()).style("tensor").color;
  const double floor = std::round(pixelOf({0, foot}).y());
  for (const QRectF& bar : bars_) {
    if (bar.height() == 0) continue;
    const QPointF top = pixelOf(bar.bottomLeft());
    const double left = std::round(top.x());
    const double right = std::max(left + 1, std::round(pixelOf(bar.bottomRight()).x()));
    painter.fillRect(
        QRectF(QPointF(left, std::min(std::round(top.y()), floor - 1)), QPointF(right, floor)),
        color);
  }
}

QString BarChart::underlayAt(QPointF point) const {
  const QRectF* bar = barAt(point.x());
  if (bar == nullptr) return {};
  return pluralText(std::llround(bar->height()), counted_) + " from " + numberText(bar->left()) +
         " to " + numberText(bar->right());
}

}  // namespace assay::gui
