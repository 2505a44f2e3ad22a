#include "gui/views/board_parts.h"

#include <QAction>
#include <QBoxLayout>
#include <QChildEvent>
#include <QComboBox>
#include <QHeaderView>
#include <QLineEdit>
#include <QMainWindow>
#include <QPushButton>
#include <QScrollArea>
#include <QSplitter>
#include <QTabBar>
#include <QTableView>

namespace assay::gui {
namespace {

constexpr int kSidebarChars = 31;
constexpr int kSearchChars = 18;

constexpr auto kOpeningSizes = "openingSizes";

/// Names the tab bars that Qt makes for docks that lie behind each other.
class DockArea : public QMainWindow {
 protected:
  void childEvent(QChildEvent* event) override {
    auto* tabs = event->polished() ? qobject_cast<QTabBar*>(event->child()) : nullptr;
    if (tabs != nullptr) tabs->setAccessibleName("Panels");
  }
};

Panel* newSidebar(std::initializer_list<QWidget*> settings) {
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
  scroller->setFocusPolicy(Qt::NoFocus);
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

QLineEdit* headingSearch(const QString& name) {
  auto* field = new QLineEdit;
  field->setObjectName(name);
  field->setAccessibleName(name);
  field->setPlaceholderText(name);
  field->setClearButtonEnabled(true);
  field->setMaximumWidth(field->fontMetrics().horizontalAdvance('0') * kSearchChars);
  return field;
}

QPushButton* buttonFor(QAction* action) {
  auto* button = new QPushButton;
  button->setObjectName(action->text());
  const auto follow = [button, action] {
    button->setText(action->text());
    button->setToolTip(action->text() + " (" + action->shortcut().toString() + ')');
    button->setEnabled(action->isEnabled());
  };
  follow();
  QObject::connect(action, &QAction::changed, button, follow);
  QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
  return button;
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
  splitter->setProperty(kOpeningSizes, QVariant::fromValue(sizes));
  resetSplitter(*splitter);
  return splitter;
}

void resetSplitter(QSplitter& splitter) {
  const auto sizes = splitter.property(kOpeningSizes).value<QList<int>>();
  if (sizes.size() == splitter.count()) splitter.setSizes(sizes);
}

QMainWindow* newDockArea() {
  auto* area = new DockArea;
  area->setWindowFlags(Qt::Widget);
  area->setDockOptions(QMainWindow::AllowNestedDocks | QMainWindow::AllowTabbedDocks);
  area->setDocumentMode(true);
  return area;
}

void setUpRowTable(QTableView& table, const QString& name, int rowPadding) {
  table.setAccessibleName(name);
  table.setFrameShape(QFrame::NoFrame);
  table.setShowGrid(false);
  table.setWordWrap(false);
  table.setTextElideMode(Qt::ElideMiddle);
  table.setAlternatingRowColors(true);
  table.setTabKeyNavigation(false);
  table.setSelectionBehavior(QAbstractItemView::SelectRows);
  table.setSelectionMode(QAbstractItemView::SingleSelection);
  table.setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
  table.setSortingEnabled(true);
  table.sortByColumn(0, Qt::AscendingOrder);
  table.verticalHeader()->hide();
  table.verticalHeader()->setDefaultSectionSize(table.fontMetrics().height() + rowPadding);
  table.horizontalHeader()->setHighlightSections(false);
}

void selectRow(QTableView& table, const QModelIndex& row) {
  if (!row.isValid()) {
    table.clearSelection();
  } else if (!table.selectionModel()->isRowSelected(row.row())) {
    table.setCurrentIndex(row);
    table.scrollTo(row);
  }
}

void layOutPlayedView(QWidget& view, std::initializer_list<QWidget*> settings, QWidget* runBar,
                      QWidget* player, QWidget* board) {
  auto* top = new QHBoxLayout;
  top->setSpacing(24);
  top->addWidget(runBar, 2);
  if (player != nullptr) top->addWidget(captioned("Playback", player), 3);
  auto* centre = new QWidget;
  auto* column = new QVBoxLayout(centre);
  column->setContentsMargins({});
  column->setSpacing(kBoardGap);
  column->addLayout(top);
  column->addWidget(board, 1);
  QMainWindow* area = newDockArea();
  area->setCentralWidget(centre);
  auto* sidebar = new Dock(newSidebar(settings));
  sidebar->setAllowedAreas(Qt::LeftDockWidgetArea | Qt::RightDockWidgetArea);
  area->addDockWidget(Qt::LeftDockWidgetArea, sidebar);
  auto* layout = new QVBoxLayout(&view);
  layout->setContentsMargins(8, 4, 8, 8);
  layout->addWidget(area);
}

}  // namespace assay::gui
