#pragma once

#include <QByteArray>

#include "gui/report/report.h"

namespace assay::gui {

/// Numbered A4 pages, with text that can be selected and figures as vectors.
QByteArray pdfOf(const Report& report);

}  // namespace assay::gui
