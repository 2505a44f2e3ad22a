#pragma once

#include <QStringList>
#include <initializer_list>
#include <utility>

#include "gui/views/panel.h"

class QComboBox;
class QSplitter;

// What the views that play a result are put together from.

namespace assay::gui {

inline constexpr int kBoardGap = 8;

/// A choice for a panel's heading.
QComboBox* headingChoice(const QString& name, const QStringList& items = {});

Panel* chartPanel(const QString& title, QWidget* chart, std::initializer_list<QWidget*> tools);

/// Each widget starts with its percentage of the room.
QSplitter* splitterOf(Qt::Orientation orientation,
                      std::initializer_list<std::pair<QWidget*, int>> percents);

/// A column of settings at the left, and the board under the run bar and any player.
void layOutPlayedView(QWidget& view, std::initializer_list<QWidget*> settings, QWidget* runBar,
                      QWidget* player, QWidget* board);

}  // namespace assay::gui
