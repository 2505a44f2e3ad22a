#pragma once

#include <QLabel>

namespace assay::gui {

/// A label that never reads its text as markup, in one of the theme's colours.
class ThemedLabel : public QLabel {
 public:
  enum class Tone { Normal, Muted, Good, Bad };

  explicit ThemedLabel(const QString& text = {}, Tone tone = Tone::Normal);

  void setTone(Tone tone);
  /// Scales the font, and makes it bold.
  void emphasise(double scale = 1);
  /// Lets the label shrink below its text, which then ends in an ellipsis.
  void elide();

 protected:
  void paintEvent(QPaintEvent* event) override;
  bool event(QEvent* event) override;

 private:
  Tone tone_;
  bool elided_ = false;
};

}  // namespace assay::gui
