#include "gui/report/graph_figures.h"

#include <qcustomplot.h>

#include <algorithm>

#include "gui/figures/graph_painter.h"
#include "gui/report/graph_pages.h"

namespace assay::gui {
namespace {

constexpr int kGraphKeyHeight = 26;

void paintGraphKey(QPainter& painter, const GraphPicture& picture, const Theme& theme) {
  constexpr int kSwatch = 11;
  std::map<QString, int> counts;
  for (int box = 0; box < std::ssize(picture.diagram->boxes); ++box) ++counts[picture.tagOf(box)];
  counts.erase(QString());
  int left = 0;
  painter.setPen(theme.text);
  for (const auto& [tag, count] : counts) {
    const QString text = tag + " (" + QString::number(count) + ')';
    painter.fillRect(left, 5, kSwatch, kSwatch, theme.style(tag).color);
    painter.drawText(left + kSwatch + 5, 4 + kSwatch, text);
    left += painter.fontMetrics().horizontalAdvance(text) + 3 * kSwatch;
  }
}

Drawing graphDrawing(const GraphPicture& picture, const std::vector<QRectF>& columns, double zoom) {
  const Theme theme(QApplication::palette());
  const int height = qCeil(std::ranges::max(columns, {}, &QRectF::height).height() * zoom);
  Drawing drawing{{kReportRoom.width(), kGraphKeyHeight + height}, {}};
  double spare = kReportRoom.width() - GraphPages::kColumnGap * (std::ssize(columns) - 1);
  for (const QRectF& column : columns) spare -= column.width() * zoom;
  const double margin = spare / std::ssize(columns) / 2;
  std::vector<QRectF> dividers;
  double left = margin;
  for (const QRectF& column : columns) {
    const QRectF place(QPointF(left, kGraphKeyHeight), column.size() * zoom);
    drawing.layers.push_back({place.toRect(), [=](QCPPainter& painter) {
                                painter.translate(place.topLeft());
                                painter.scale(zoom, zoom);
                                painter.translate(-column.topLeft());
                                paintGraph(painter, picture, theme, column, zoom);
                              }});
    left = place.right() + 2 * margin + GraphPages::kColumnGap;
    dividers.emplace_back((place.right() + left) / 2, kGraphKeyHeight, 1, height);
  }
  dividers.pop_back();
  drawing.layers.push_back({QRect({}, drawing.size), [=](QCPPainter& painter) {
                              paintGraphKey(painter, picture, theme);
                              for (const QRectF& line : dividers)
                                painter.fillRect(line, theme.grid);
                            }});
  return drawing;
}

}  // namespace

void addGraph(Report& report, const GraphSummary& graph, std::map<NodeId, QString> tags) {
  GraphPicture picture;
  picture.diagram = std::make_shared<const GraphDiagram>(graph);
  picture.tags = std::move(tags);
  if (picture.diagram->boxes.empty()) return;
  const auto [zoom, pages] =
      GraphPages::fit(picture.diagram->layout, kReportRoom - QSize(0, kGraphKeyHeight));
  for (const std::vector<QRectF>& columns : pages) {
    Report::Figure figure{"The graph, continued.", {}, graphDrawing(picture, columns, zoom)};
    if (&columns == pages.data()) {
      figure.title = "The graph.";
      figure.caption = "Each box is one kernel, with the nodes fused into it.";
      if (zoom < GraphPages::kTitledZoom)
        figure.caption += " It is too large to label: open it in the window.";
      if (columns.size() > 1)
        figure.caption += " Each column carries on from the foot of the last.";
    }
    report.blocks.emplace_back(std::vector{figure});
  }
}

}  // namespace assay::gui
