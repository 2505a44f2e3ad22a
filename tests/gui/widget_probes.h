#pragma once

#include <QLabel>
#include <QTest>

#include "gui/figures/graph_canvas.h"

namespace assay::test {

/// The first widget of a type under `parent`. Unlike findChild(), it needs no Q_OBJECT.
template <class Widget>
Widget& childOf(const QWidget& parent) {
  for (QWidget* child : parent.findChildren<QWidget*>()) {
    if (auto* found = dynamic_cast<Widget*>(child)) return *found;
  }
  qFatal("no such widget");
}

inline QStringList labelsOf(const QWidget& parent) {
  QStringList texts;
  for (const QLabel* label : parent.findChildren<QLabel*>()) texts << label->text();
  return texts;
}

/// Pans to the node's box and clicks it.
inline void clickNode(gui::GraphCanvas& canvas, NodeId node, bool twice = false) {
  const gui::GraphDiagram& diagram = *canvas.picture().diagram;
  const QPointF centre = diagram.layout.boxes[*diagram.boxOfNode[node]].center();
  canvas.centreOn(centre);
  const QPoint pixel = canvas.toWidget().map(centre).toPoint();
  QTest::mouseClick(&canvas, Qt::LeftButton, {}, pixel);
  if (twice) QTest::mouseDClick(&canvas, Qt::LeftButton, {}, pixel);
}

}  // namespace assay::test
