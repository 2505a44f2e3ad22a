#pragma once

#include <QSizeF>
#include <vector>

#include "gui/figures/graph_layout.h"

namespace assay::gui {

/// A tall graph, cut between layers into columns that stand side by side on pages.
struct GraphPages {
  static constexpr double kColumnGap = 24;    ///< On the page.
  static constexpr double kTitledZoom = 0.3;  ///< Below it, boxes have no text.

  /// The fewest pages at which every line of a box can be read, if those are few. Otherwise the
  /// graph is drawn smaller, and so with less text. `layout` must have a box.
  static GraphPages fit(const GraphLayout& layout, QSizeF room);

  double zoom = 1;
  /// Each page's columns, in the layout's coordinates, with the gaps above and below their layers.
  std::vector<std::vector<QRectF>> pages{};
};

}  // namespace assay::gui
