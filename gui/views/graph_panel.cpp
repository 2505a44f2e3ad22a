#include "gui/views/graph_panel.h"

#include <QAction>
#include <QBoxLayout>

#include "gui/figures/graph_legend.h"
#include "gui/figures/graph_overview.h"

namespace assay::gui {

GraphPanel::GraphPanel() : Panel("Graph"), canvas_(new GraphCanvas) {
  auto* row = new QHBoxLayout;
  row->addWidget(canvas_, 1);
  row->addWidget(new GraphOverview(*canvas_));
  body().addLayout(row, 1);
  body().addWidget(new GraphLegend(*canvas_));

  const auto addZoom = [this](const QString& text, const QString& symbol,
                              const QList<QKeySequence>& keys, void (GraphCanvas::*zoom)()) {
    QAction* action = addAction(text, canvas_, zoom);
    action->setIconText(symbol);
    action->setShortcuts(keys);
    addTool(action);
  };
  addZoom("Zoom Out", "−", {QKeySequence::ZoomOut}, &GraphCanvas::zoomOut);
  addZoom("Zoom In", "+", {QKeySequence::ZoomIn, Qt::CTRL | Qt::Key_Equal}, &GraphCanvas::zoomIn);
  addZoom("Fit to Window", "Fit", {Qt::CTRL | Qt::Key_0}, &GraphCanvas::fitToWindow);
}

}  // namespace assay::gui
