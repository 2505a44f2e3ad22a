#pragma once

#include <QHBoxLayout>
#include <vector>

#include "gui/views/panel.h"

namespace assay::gui {

struct HeadlineFigure {
  QString value;
  QString caption;
  Tone tone = Tone::Normal;
};

struct HeadlineText {
  std::vector<HeadlineFigure> figures{};
  QString finding{};
  QString footnote{};
};

/// A study's answer at a glance: a few large figures, its finding, and where they came from.
class Headline : public Panel {
 public:
  Headline();

  void setText(const HeadlineText& text);

 private:
  QHBoxLayout* figures_ = new QHBoxLayout;
  ThemedLabel* finding_ = newNote({}, Tone::Normal);
  ThemedLabel* footnote_ = newCaption()->elide();
};

}  // namespace assay::gui
