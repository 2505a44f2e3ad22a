#pragma once

#include <QDockWidget>
#include <QLabel>
#include <QWidget>

class QHBoxLayout;
class QMenu;
class QVBoxLayout;

namespace assay::gui {

enum class Tone { Normal, Muted, Good, Bad };

/// A label that never reads its text as markup, in one of the theme's colours.
class ThemedLabel : public QLabel {
 public:
  explicit ThemedLabel(const QString& text = {}, Tone tone = Tone::Normal);

  void setTone(Tone tone);
  /// Scales the font, and makes it bold. This and elide() return the label.
  ThemedLabel* emphasise(double scale = 1);
  /// Lets the label shrink below its text, which then ends in an ellipsis.
  ThemedLabel* elide();

 protected:
  void paintEvent(QPaintEvent* event) override;
  bool event(QEvent* event) override;

 private:
  Tone tone_;
  bool elided_ = false;
};

/// One line that is muted.
ThemedLabel* newCaption(const QString& text = {});

/// A label that wraps, and that one long name does not widen.
ThemedLabel* newNote(const QString& text = {}, Tone tone = Tone::Muted);

/// A bold label, with room above it.
ThemedLabel* newHeading(const QString& text, double scale = 1);

/// The card that each part of a view sits on.
class Panel : public QWidget {
 public:
  /// With no title there is no heading.
  explicit Panel(const QString& title = {}, QWidget* content = nullptr,
                 const QWidgetList& tools = {});

  /// In place of its title, by which saved layouts go on knowing it.
  void setHeading(const QString& text);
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

}  // namespace assay::gui
