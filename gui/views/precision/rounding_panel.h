#pragma once

#include "assay/precision/recommendation.h"
#include "gui/figures/tensor_charts.h"
#include "gui/views/panel.h"

namespace assay::gui {

/// What 8 bits do to a layer: why it loses, its inputs on the quantisation grid, the error in each
/// channel, and its weights.
class RoundingPanel : public Panel {
 public:
  RoundingPanel();

  /// Null for a node that has no recommendation.
  void showChoice(const PrecisionRecommendation* choice);

 private:
  ThemedLabel* cause_ = newNote({}, Tone::Normal);
  ThemedLabel* inputFacts_ = newNote({}, Tone::Normal);
  RangeChart* input_ = new RangeChart("Input");
  ChannelErrorChart* channels_ = new ChannelErrorChart;
  ThemedLabel* weightFacts_ = newNote({}, Tone::Normal);
  RangeChart* weights_ = new RangeChart("Weight");
};

}  // namespace assay::gui
