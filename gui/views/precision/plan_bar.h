#pragma once

#include <QWidget>

namespace assay::gui {

class ThemedLabel;

/// A strip over the graph that says which other plan it shows, with the way back. It is hidden
/// while it has no text.
class PlanBar : public QWidget {
 public:
  explicit PlanBar(const QList<QAction*>& buttons);

  void setText(const QString& text);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  ThemedLabel* text_;
};

}  // namespace assay::gui
