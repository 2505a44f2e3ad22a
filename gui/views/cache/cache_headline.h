#pragma once

#include "gui/figures/cache_moment.h"
#include "gui/views/headline.h"

namespace assay::gui {

/// The recommendation, and the chosen policy's figures as far as the trace has played.
HeadlineText headlineOf(const CacheMoment& moment);

}  // namespace assay::gui
