#pragma once

#include <vector>

#include "experiments/studies/provenance.h"
#include "gui/views/panel.h"
#include "gui/views/themed_label.h"

namespace assay::gui {

struct HeadlineFigure {
  QString value;
  QString caption;
  ThemedLabel::Tone tone = ThemedLabel::Tone::Normal;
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
  QHBoxLayout* figures_;
  ThemedLabel* finding_;
  ThemedLabel* footnote_;
};

/// The CPU, the vector path and the threads.
QString machineText(const Provenance& provenance);

}  // namespace assay::gui
