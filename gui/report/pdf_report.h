#pragma once

#include <QByteArray>

#include "experiments/document/document.h"

namespace assay::gui {

/// Numbered A4 pages, with text that can be selected and figures as vectors.
QByteArray pdfOf(const Document& document);

}  // namespace assay::gui
