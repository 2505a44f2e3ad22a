#pragma once

#include "gui/report/pdf_pages.h"
#include "gui/report/report.h"

namespace assay::gui {

/// Fits the columns to the page, keeps each row whole, and repeats the headings on every page.
void drawPdfTable(PdfPages& pages, const ShownTable& table);

}  // namespace assay::gui
