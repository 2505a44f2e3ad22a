#pragma once

#include "gui/views/study_view.h"

namespace assay::gui {

/// Gives each chart in `part` of the view a menu that hides series, resets the zoom, copies and
/// exports. It opens on a right click, or from a button that appears under the pointer.
void addPlotMenus(StudyView& view, const QWidget& part);

}  // namespace assay::gui
