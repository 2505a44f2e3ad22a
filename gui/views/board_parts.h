#pragma once

#include <QStringList>
#include <initializer_list>
#include <utility>

#include "gui/views/panel.h"

class QComboBox;
class QLineEdit;
class QMainWindow;
class QModelIndex;
class QPushButton;
class QSplitter;
class QTableView;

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

/// A flat table whose rows are selected one at a time, and sorted by the first column.
void setUpRowTable(QTableView& table, const QString& name, int rowPadding);
/// Selects the row and scrolls to it, or with an invalid index selects none.
void selectRow(QTableView& table, const QModelIndex& row);

/// A dock of settings at the left, and the board under the run bar and any player.
void layOutPlayedView(QWidget& view, std::initializer_list<QWidget*> settings, QWidget* runBar,
                      QWidget* player, QWidget* board);

}  // namespace assay::gui
