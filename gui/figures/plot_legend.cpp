#include "gui/figures/plot_legend.h"

#include <qcustomplot.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace assay::gui {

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

}  // namespace assay::gui
