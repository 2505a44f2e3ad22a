#pragma once

#include <QStringList>
#include <initializer_list>
#include <utility>

#include "gui/views/panel.h"

class QComboBox;
class QLineEdit;
class QMainWindow;

class QPushButton;
class QScrollArea;
class QSplitter;

// What the views are put together from.

namespace assay::gui {

inline constexpr int kBoardGap = 8;

/// A choice for a panel's heading.
QComboBox* headingChoice(const QString& name, const QStringList& items = {});

/// A field for a panel's heading, with `name` as its placeholder.
QLineEdit* headingSearch(const QString& name);

/// A button that triggers `action`, and follows its text and whether it is enabled.
QPushButton* buttonFor(QAction* action);

Panel* chartPanel(const QString& title, QWidget* chart, std::initializer_list<QWidget*> tools);

/// Each widget starts with its percentage of the room.
QSplitter* splitterOf(Qt::Orientation orientation,
                      std::initializer_list<std::pair<QWidget*, int>> percents);

/// Gives a splitter of splitterOf() its first proportions again.
void resetSplitter(QSplitter& splitter);

/// Room for Docks, inside a view.
QMainWindow* newDockArea();

/// Fills `owner` with the parts, from the top. The last takes the spare height.
void layOutColumn(QWidget* owner, std::initializer_list<QWidget*> parts);

/// A frameless area that scrolls `page` up and down, and takes no focus itself.
QScrollArea* newScroller(QWidget* page);

}  // namespace assay::gui
