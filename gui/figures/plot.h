#pragma once

#include <QRectF>
#include <QString>
#include <QTimer>
#include <QWidget>
#include <limits>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "experiments/document/document.h"

class QCPAxis;
class QCPGraph;
class QCustomPlot;
class QLabel;

namespace assay::gui {

/// What an axis shows, and how values map to positions on it.
struct PlotAxis {
  QString label{};
  /// Follows each number, as "%" does. Values in " ms" are each written in the unit that fits.
  QString unit{};
  /// Above this positive value the axis is logarithmic, and each tenfold step is as long as the
  /// stretch from 0 to here. Unlike a plain logarithmic axis, it can show zero beside an outlier.
  double linearUpTo = std::numeric_limits<double>::infinity();
  /// Logarithmic throughout, for values that are all positive.
  bool logarithmic = false;
  /// Its values are whole numbers, and so are its ticks.
  bool counts = false;

  double position(double value) const;
  double value(double position) const;

  /// With its unit. `digits` are what to write for the value, unless it is a time.
  QString text(double value, const QString& digits) const;

  /// Sets the label and the ticks.
  void applyTo(QCPAxis& axis) const;
};

/// The base of every chart: the theme, axes with units, a legend whose entries hide and show their
/// series, a read-out under the pointer, and zoom (wheel, drag, + and -; a double click or 0 goes
/// back). Points are given in the axes' units.
/// Nothing is drawn until redraw(), so many changes cost one repaint.
class Plot : public QWidget {
 public:
  enum class Look {
    Line,
    LineAndDots,
    Faint,    ///< A line to compare with, which the legend leaves out.
    Markers,  ///< Large ones, for a few points that matter.
    Level,    ///< A line across the whole chart, at the height of the first point.
    Dots,     ///< Those of LineAndDots, alone.
    Cloud     ///< Small ones, for thousands of points.
  };

  /// `name` is for screen readers and exported files. See setEmptyText() for the other.
  explicit Plot(const QString& name = {}, const QString& emptyText = {});

  /// Call it before adding points.
  void setAxes(const PlotAxis& x, const PlotAxis& y);
  /// Shown in place of the chart while it has no series.
  void setEmptyText(const QString& text);

  /// Returns the series' index. `style` is a name that Theme::style() knows.
  int addSeries(const QString& title, const QString& style, Look look,
                std::span<const QPointF> points = {});
  /// Points that are not finite are left out, and the legend says so.
  void addPoints(int series, std::span<const QPointF> points);
  /// Removes the frame too.
  void clearSeries();

  bool isEmpty() const { return series_.empty() && !frame_; }

  /// Keeps this point in view when the axes fit themselves to the data.
  void setAnchor(QPointF point) { anchor_ = point; }
  /// In place of the anchor: keeps this area in view, and shows the chart even with no series.
  void setFrame(std::optional<QRectF> frame) { frame_ = frame; }
  /// For a chart whose series another beside it already names.
  void hideLegend(bool hidden = true) { legendHidden_ = hidden; }
  /// Fits the axes to the data, unless the user has zoomed, and repaints soon.
  void redraw();
  void resetZoom();

  /// The titles of the series that a legend lists, whether or not this chart shows its own.
  QStringList seriesTitles() const;
  bool isShown(const QString& title) const { return !hidden_.contains(title); }
  /// The choice outlasts clearSeries(), so it holds while a chart is redrawn live.
  void setShown(const QString& title, bool shown);

  /// What is plotted: by default a row for each point of the series on show.
  virtual Table table() const;
  /// What the series with this title shows, by rising x.
  std::vector<QPointF> points(const QString& title) const;
  /// Where a point is, in canvas() coordinates.
  QPointF pixelOf(QPointF point) const;
  QCustomPlot& canvas() const { return *canvas_; }

 protected:
  /// Text to follow the read-out of a point.
  virtual QString detailOf(int /*series*/, QPointF /*point*/) const { return {}; }
  /// Draws what is not a series, over the grid and under the series. Place it with pixelOf().
  virtual void paintUnderlay(QPainter& /*painter*/) const {}
  /// The read-out for the underlay at a point. Empty for none.
  virtual QString underlayAt(QPointF /*point*/) const { return {}; }
  /// A click that was no drag, in canvas() coordinates.
  virtual void clickAt(QPoint /*pixel*/) {}

  /// Keeps the axes where they are, as a zoom does.
  void holdAxes() { zoomed_ = true; }
  /// The point at a place in canvas() coordinates.
  QPointF pointAt(QPointF pixel) const;

  void changeEvent(QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void leaveEvent(QEvent* event) override;

 private:
  class Underlay;
  struct Series {
    QString title;
    QString style;
    Look look;
    QCPGraph* graph;
    // Of its positions, kept as points arrive, so that fitting the axes reads none of them.
    double lowest = std::numeric_limits<double>::infinity();
    double highest = -std::numeric_limits<double>::infinity();
  };

  void applyTheme();
  void applyStyle(const Series& series) const;
  void showChosenSeries();
  /// Returns whether there is an entry at `pointer`.
  bool toggleLegendEntry(QPoint pointer);
  void fitAxes();
  void stretchLevels();
  void showReadOut(QPoint pointer);

  QCustomPlot* canvas_;
  QLabel* readOut_;
  QLabel* emptyText_;
  PlotAxis x_;
  PlotAxis y_;
  QPointF anchor_;
  std::optional<QRectF> frame_;
  std::optional<QPoint> pointer_;
  QPoint pressed_;
  std::vector<Series> series_;
  std::set<QString> hidden_;
  bool legendHidden_ = false;
  QTimer replotting_;
  bool zoomed_ = false;
};

/// The base of the histograms, whose bars are of one width and stand on the x axis.
class BarChart : public Plot {
 public:
  /// From left to right, each as high as its count.
  const std::vector<QRectF>& bars() const { return bars_; }
  Table table() const override;

 protected:
  /// `counted` is what a bar counts, as in "request".
  BarChart(std::string counted, const QString& name, const QString& emptyText = {})
      : Plot(name, emptyText), counted_(std::move(counted)) {}

  void setBars(double left, double width, std::span<const int64_t> counts);
  /// Empties the chart.
  void clearBars();
  /// Null beside the bars.
  const QRectF* barAt(double x) const;
  /// Each bar that counts anything is at least a pixel each way. `foot` is the y that they rise
  /// from.
  void paintBars(QPainter& painter, double foot) const;

  void paintUnderlay(QPainter& painter) const override { paintBars(painter, 0); }
  QString underlayAt(QPointF point) const override;

 private:
  std::string counted_;
  std::vector<QRectF> bars_;
};

}  // namespace assay::gui
