#pragma once

#include "gui/figures/palette.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// Past this many points a line is a hairline: Qt takes seconds to stroke a wide, dense one.
inline constexpr int kMostPointsOfAWideLine = 4000;

/// Gives a series the pen and the markers of the style `name`.
void styleSeries(QCPGraph& graph, const QString& name, Plot::Look look, const Theme& theme);

}  // namespace assay::gui
