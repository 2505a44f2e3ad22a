#pragma once

#include "gui/figures/graph_canvas.h"
#include "gui/views/panel.h"

namespace assay::gui {

/// A model's graph with its overview, legend and zoom buttons. actions() are the zoom commands.
class GraphPanel : public Panel {
 public:
  GraphPanel();

  GraphCanvas& canvas() const { return *canvas_; }

 private:
  GraphCanvas* canvas_;
};

}  // namespace assay::gui
