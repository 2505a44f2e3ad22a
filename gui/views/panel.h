#pragma once

#include <QDockWidget>
#include <QWidget>

class QHBoxLayout;
class QMenu;
class QVBoxLayout;

namespace assay::gui {

/// The card that each part of a view sits on.
class Panel : public QWidget {
 public:
  /// With no title there is no heading.
  explicit Panel(const QString& title = {}, QWidget* content = nullptr);

  /// Puts a control at the right end of the heading.
  void addTool(QWidget* tool);
  /// The same, for a button that triggers `action`.
  void addTool(QAction* action);
  /// The same, for a button that opens `menu`.
  void addMenuTool(const QString& text, const QString& help, QMenu* menu);
  QVBoxLayout& body() const { return *body_; }

  /// In place of what its content asks for. Docks share their room in these proportions.
  void setPreferredSize(QSize size) { preferred_ = size; }
  QSize sizeHint() const override {
    return preferred_.isValid() ? preferred_ : QWidget::sizeHint();
  }

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  friend class Dock;

  QVBoxLayout* body_;
  QHBoxLayout* heading_ = nullptr;
  QString title_;
  QSize preferred_;
};

/// A panel that the user can drag elsewhere by its heading, or hide. It owns the panel.
class Dock : public QDockWidget {
 public:
  explicit Dock(Panel* panel);

 protected:
  void paintEvent(QPaintEvent* event) override;
};

/// `control` with a caption above it, for a view's row of options.
QWidget* captioned(const QString& caption, QWidget* control);

}  // namespace assay::gui
