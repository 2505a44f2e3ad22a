// The renderers of a Document. PDF needs Qt, and is in gui/report.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "experiments/document/document.h"

namespace assay {

/// For a terminal: 100 columns wide but for tables, with no control character. It has no figures.
std::string text_of(const Document& document);

/// A table alone, with its columns lined up.
std::string text_of(const Table& table);

/// Text is made printable(), and any that a spreadsheet would take for a formula gets an apostrophe
/// in front.
std::string csv_of(const Table& table);

/// Text that stays text inside HTML or SVG.
std::string markup_of(std::string_view text);

/// 690 by 280 pixels. Empty if the chart has no point to draw.
std::string svg_of(const Chart& chart);

struct DrawnFigure {
  std::string title;
  std::string caption;
  std::string svg;
};

/// Rows of figures. Those of a row stand side by side.
using FigureRows = std::vector<std::vector<DrawnFigure>>;

/// Each of its charts in a row of its own.
FigureRows draw_charts(const Document::Figures& figures);

using FigureDrawer = std::function<FigureRows(const Document::Figures&)>;

/// The document's content with no page or style around it, as a notebook or a widget embeds it.
std::string html_body_of(const Document& document, const FigureDrawer& draw = draw_charts);

/// One page with its style and its figures inside, which loads nothing and runs no script.
std::string html_of(const Document& document, const FigureDrawer& draw = draw_charts);

/// The rules that such a body needs. They reach only inside an element of the class "assay".
std::string_view html_style();

/// With any table that would fill more than some twenty pages cut short, and a note on that.
Document shortened(Document document);

}  // namespace assay
