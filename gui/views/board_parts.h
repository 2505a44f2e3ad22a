#pragma once

#include <QComboBox>
#include <QLineEdit>
#include <QPushButton>
#include <QStringList>
#include <functional>
#include <initializer_list>
#include <utility>
#include <vector>

#include "gui/views/panel.h"

class QMainWindow;
class QScrollArea;
class QSplitter;

// What the views are put together from.

namespace assay::gui {

inline constexpr int kBoardGap = 8;
inline constexpr int kControlGap = 6;

/// A widget in a row or a column, with its share of the spare room. Null is only room.
struct Part {
  Part(QWidget* shown, int share = 0, Qt::Alignment side = {})
      : widget(shown), stretch(share), alignment(side) {}

  QWidget* widget;
  int stretch;
  Qt::Alignment alignment;
};

inline const Part kSpareRoom(nullptr, 1);

/// These two fill `owner` with the parts, and return it.
QWidget* layOutRow(QWidget* owner, const std::vector<Part>& parts, int gap = kControlGap,
                   QMargins margins = {});
QWidget* layOutColumn(QWidget* owner, const std::vector<Part>& parts, int gap = kBoardGap,
                      QMargins margins = {});

/// Gives a control the name that screen readers and tests know it by, and any tooltip.
template <class Control>
Control* named(Control* control, const QString& name, const QString& help = {}) {
  control->setObjectName(name);
  control->setAccessibleName(name);
  if (!help.isEmpty()) control->setToolTip(help);
  return control;
}

/// `control`, named by a caption above it, for a view's row of options.
QWidget* captioned(const QString& caption, QWidget* control, const QString& help = {});

QPushButton* newButton(const QString& text, const std::function<void()>& onClick,
                       const QString& help = {});

/// A choice for a panel's heading.
QComboBox* headingChoice(const QString& name, const QStringList& items = {});

/// A field for a panel's heading, with `name` as its placeholder.
QLineEdit* headingSearch(const QString& name);

/// A button that triggers `action`, and follows its text and whether it is enabled.
QPushButton* buttonFor(QAction* action);

/// Each widget starts with its percentage of the room.
QSplitter* splitterOf(Qt::Orientation orientation,
                      std::initializer_list<std::pair<QWidget*, int>> percents);

/// Gives a splitter of splitterOf() its first proportions again.
void resetSplitter(QSplitter& splitter);

/// Room for Docks, inside a view.
QMainWindow* newDockArea();

/// A frameless area that scrolls `page` up and down, and takes no focus itself.
QScrollArea* newScroller(QWidget* page);

}  // namespace assay::gui
