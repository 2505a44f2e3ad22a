#pragma once

#include <vector>

#include "gui/views/study_view.h"

namespace assay::gui {

/// A new view of each study, owned by the caller. A file goes to the first one that can open it.
std::vector<StudyView*> makeStudyViews(JobRunner& jobs);

}  // namespace assay::gui
