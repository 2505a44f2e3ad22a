#include "gui/views/board_parts.h"

#include <QAction>
#include <QBoxLayout>
#include <QChildEvent>
#include <QComboBox>
#include <QLineEdit>
#include <QMainWindow>
#include <QPushButton>
#include <QScrollArea>
#include <QSplitter>
#include <QTabBar>

namespace assay::gui {
namespace {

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

void layOutColumn(QWidget* owner, std::initializer_list<QWidget*> parts) {
  auto* layout = new QVBoxLayout(owner);
  layout->setContentsMargins({});
  layout->setSpacing(kBoardGap);
  for (QWidget* part : parts) layout->addWidget(part);
  layout->setStretch(layout->count() - 1, 1);
}

QScrollArea* newScroller(QWidget* page) {
  auto* scroller = new QScrollArea;
  scroller->setWidget(page);
  scroller->setWidgetResizable(true);
  scroller->setFrameShape(QFrame::NoFrame);
  scroller->setFocusPolicy(Qt::NoFocus);
  return scroller;
}

}  // namespace assay::gui
