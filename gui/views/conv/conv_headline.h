#pragma once

#include "experiments/studies/conv/conv_result.h"
#include "gui/views/headline.h"

namespace assay::gui {

/// `result` may be null. `edited` says that its hints are the user's, and not the measured ones.
HeadlineText headlineOf(const ConvResult* result, bool edited);

}  // namespace assay::gui
