#include "gui/figures/series_look.h"

#include <qcustomplot.h>

namespace assay::gui {
namespace {

QCPScatterStyle scatterOf(const SeriesStyle& style, const QColor& outline, double size) {
  const auto filled = [&](QCPScatterStyle::ScatterShape shape, double scale) {
    return QCPScatterStyle(shape, QPen(outline, 0.8), style.color, size * scale);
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
      return {QCPScatterStyle::ssCross, QPen(style.color, 2), Qt::NoBrush, size * 0.7};
    case Marker::Ring:
      break;
  }
  return {QCPScatterStyle::ssCircle, QPen(style.color, 1.3), Qt::NoBrush, size * 1.12};
}

}  // namespace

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
  if (graph.dataCount() > kMostPointsOfAWideLine) {
    QPen hairline = graph.pen();
    hairline.setWidth(0);
    graph.setPen(hairline);
    graph.setAntialiased(false);
  }
}

}  // namespace assay::gui
