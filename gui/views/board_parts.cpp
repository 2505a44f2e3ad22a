#include "gui/views/board_parts.h"

#include <QAction>
#include <QBoxLayout>
#include <QChildEvent>
#include <QMainWindow>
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

QWidget* fill(QBoxLayout* layout, const std::vector<Part>& parts, int gap, QMargins margins) {
  layout->setContentsMargins(margins);
  layout->setSpacing(gap);
  for (const auto& [widget, stretch, alignment] : parts) {
    widget != nullptr ? layout->addWidget(widget, stretch, alignment) : layout->addStretch(stretch);
  }
  return layout->parentWidget();
}

}  // namespace

QWidget* layOutRow(QWidget* owner, const std::vector<Part>& parts, int gap, QMargins margins) {
  return fill(new QHBoxLayout(owner), parts, gap, margins);
}

QWidget* layOutColumn(QWidget* owner, const std::vector<Part>& parts, int gap, QMargins margins) {
  return fill(new QVBoxLayout(owner), parts, gap, margins);
}

QWidget* captioned(const QString& caption, QWidget* control, const QString& help) {
  control->setSizePolicy(control->sizePolicy().horizontalPolicy(), QSizePolicy::Preferred);
  return layOutColumn(new QWidget, {newCaption(caption), {named(control, caption, help), 1}}, 2);
}

QPushButton* newButton(const QString& text, const std::function<void()>& onClick,
                       const QString& help) {
  QPushButton* button = named(new QPushButton(text), text, help);
  QObject::connect(button, &QPushButton::clicked, button, onClick);
  return button;
}

QComboBox* headingChoice(const QString& name, const QStringList& items) {
  QComboBox* choice = named(new QComboBox, name, name);
  choice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  choice->addItems(items);
  return choice;
}

QLineEdit* headingSearch(const QString& name) {
  QLineEdit* field = named(new QLineEdit, name);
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

QScrollArea* newScroller(QWidget* page) {
  auto* scroller = new QScrollArea;
  scroller->setWidget(page);
  scroller->setWidgetResizable(true);
  scroller->setFrameShape(QFrame::NoFrame);
  scroller->setFocusPolicy(Qt::NoFocus);
  return scroller;
}

}  // namespace assay::gui
