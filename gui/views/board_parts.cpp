#include "gui/views/board_parts.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QScrollArea>
#include <QSplitter>

namespace assay::gui {
namespace {

constexpr int kSidebarChars = 31;

QWidget* newSidebar(std::initializer_list<QWidget*> settings) {
  auto* column = new QWidget;
  auto* layout = new QVBoxLayout(column);
  layout->setContentsMargins(10, 8, 10, 4);
  for (QWidget* part : settings) layout->addWidget(part);
  layout->addStretch();
  auto* scroller = new QScrollArea;
  scroller->setWidget(column);
  scroller->setWidgetResizable(true);
  scroller->setFrameShape(QFrame::NoFrame);
  scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  scroller->setBackgroundRole(QPalette::Base);
  auto* panel = new Panel("Settings", scroller);
  panel->setFixedWidth(panel->fontMetrics().horizontalAdvance('0') * kSidebarChars);
  return panel;
}

}  // namespace

QComboBox* headingChoice(const QString& name, const QStringList& items) {
  auto* choice = new QComboBox;
  choice->setObjectName(name);
  choice->setAccessibleName(name);
  choice->setToolTip(name);
  choice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  choice->addItems(items);
  return choice;
}

Panel* chartPanel(const QString& title, QWidget* chart, std::initializer_list<QWidget*> tools) {
  auto* panel = new Panel(title, chart);
  for (QWidget* tool : tools) panel->addTool(tool);
  return panel;
}

QSplitter* splitterOf(Qt::Orientation orientation,
                      std::initializer_list<std::pair<QWidget*, int>> percents) {
  auto* splitter = new QSplitter(orientation);
  splitter->setHandleWidth(kBoardGap);
  splitter->setChildrenCollapsible(false);
  QList<int> sizes;
  for (const auto& [widget, percent] : percents) {
    splitter->addWidget(widget);
    sizes << 100 * percent;  // Sizes beyond any screen are scaled down in proportion.
  }
  splitter->setSizes(sizes);
  return splitter;
}

void layOutPlayedView(QWidget& view, std::initializer_list<QWidget*> settings, QWidget* runBar,
                      QWidget* player, QWidget* board) {
  auto* top = new QHBoxLayout;
  top->setSpacing(24);
  top->addWidget(runBar, 2);
  if (player != nullptr) top->addWidget(captioned("Playback", player), 3);
  auto* layout = new QGridLayout(&view);
  layout->setContentsMargins(8, 4, 8, 8);
  layout->setSpacing(8);
  layout->addWidget(newSidebar(settings), 0, 0, 2, 1);
  layout->addLayout(top, 0, 1);
  layout->addWidget(board, 1, 1);
  layout->setRowStretch(1, 1);
}

}  // namespace assay::gui
