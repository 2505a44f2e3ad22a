#pragma once

#include <QApplication>
#include <QLabel>
#include <QMenu>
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

/// Opens the context menu of what is at `place`, and clicks an entry. False if there is none.
inline bool chooseFromMenuAt(QWidget& widget, QPoint place, const QString& text) {
  QContextMenuEvent request(QContextMenuEvent::Mouse, place, widget.mapToGlobal(place));
  QWidget* under = widget.childAt(place);
  QApplication::sendEvent(under != nullptr ? under : &widget, &request);
  auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
  if (menu == nullptr) return false;
  for (QAction* action : menu->actions()) {
    if (action->text() != text || !action->isEnabled()) continue;
    QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(action).center());
    return true;
  }
  menu->close();
  return false;
}

inline bool chooseFromMenu(QWidget& widget, const QString& text) {
  return chooseFromMenuAt(widget, widget.rect().center(), text);
}

/// On the selected box, which near a graph's ends cannot be panned to the centre.
inline bool chooseFromMenu(gui::GraphCanvas& canvas, const QString& text) {
  const gui::GraphPicture& picture = canvas.picture();
  const QPointF centre = picture.diagram->layout.boxes.at(picture.selectedBox.value()).center();
  return chooseFromMenuAt(canvas, canvas.toWidget().map(centre).toPoint(), text);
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
