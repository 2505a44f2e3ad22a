#pragma once

#include <memory>

#include "experiments/studies/conv/conv_result.h"
#include "gui/views/inspector_page.h"

namespace assay::gui {

/// One layer's sizes and candidates, and why the other algorithms do not apply.
class LayerInspector : public InspectorPage {
 public:
  LayerInspector();

  /// `layer` is one of the result's layers or cells, or null.
  void showLayer(const std::shared_ptr<const ConvResult>& result, const ConvLayer* layer);
};

}  // namespace assay::gui
