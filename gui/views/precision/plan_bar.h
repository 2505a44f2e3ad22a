#pragma once

#include <QWidget>

namespace assay::gui {

class ThemedLabel;

/// A strip with a remark and its buttons, such as which other plan the graph shows, and the way
/// back. It is hidden while it has no text.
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
