#pragma once

#include "gui/views/study_view.h"

namespace assay::gui {

/// Gives each of the view's charts a menu that hides series, resets the zoom, copies and exports.
/// It opens on a right click, or from a button that appears under the pointer.
void addPlotMenus(StudyView& view);

}  // namespace assay::gui
