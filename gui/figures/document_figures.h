#pragma once

#include <memory>

#include "experiments/document/document.h"
#include "gui/figures/drawing.h"

namespace assay::gui {

/// A report is laid out in pixels at this resolution, as CSS has them.
inline constexpr int kReportDpi = 96;

/// What an A4 page has between its margins, and the most of its height that a figure may take.
inline constexpr QSize kReportRoom(690, 780);

/// One of a document's figures: a chart, or else a drawing.
struct Figure {
  /// For a page. A chart is then laid out off screen, and the drawing keeps it.
  Drawing onPaper() const;

  QString title;
  QString caption;
  Drawing drawing;  ///< For a chart, only its size.
  std::shared_ptr<Plot> chart{};
};

/// They stand side by side.
using FigureRow = std::vector<Figure>;

/// Lays out the document's graphs, which takes long for a large model, so that figuresOf() need
/// not. It makes no widget, so call it in a job.
void layOutGraphs(Document& document);

/// The window's own figures of the block's subject, or its plain charts if the block's name is not
/// known here. Throws InputError if the subject is damaged.
std::vector<FigureRow> figuresOf(const Document::Figures& block);

}  // namespace assay::gui
