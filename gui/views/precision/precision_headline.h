#pragma once

#include "gui/views/headline.h"
#include "gui/views/precision/precision_document.h"

namespace assay::gui {

/// The plan's figures once there are any, and until then the model's.
HeadlineText headlineOf(const PrecisionDocument& document);

}  // namespace assay::gui
