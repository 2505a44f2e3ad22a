#pragma once

#include "assay/precision/recommendation.h"
#include "gui/views/panel.h"

namespace assay::gui {

class RangeChart;
class ThemedLabel;

/// A layer's inputs and weights, with the ranges that 8 bits cover.
class RangesPanel : public Panel {
 public:
  RangesPanel();

  /// Null for a node that has no recommendation.
  void showChoice(const PrecisionRecommendation* choice);

 private:
  ThemedLabel* inputFacts_;
  RangeChart* input_;
  ThemedLabel* weightFacts_;
  RangeChart* weights_;
};

}  // namespace assay::gui
