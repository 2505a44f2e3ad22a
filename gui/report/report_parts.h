#pragma once

#include <memory>

#include "assay/graph/graph_summary.h"
#include "experiments/studies/result_file.h"
#include "gui/figures/plot.h"
#include "gui/report/report.h"

// What the sections of every report are put together from.

namespace assay::gui {

/// A result with no control character in its names. Reports read results only this way, which
/// covers their tables, text and figures in both formats.
Json loadPrintableResult(const std::filesystem::path& path);

inline constexpr QSize kWideChart(kReportRoom.width(), 280);
inline constexpr QSize kTallChart(kReportRoom.width(), 400);
inline constexpr QSize kHalfChart(kReportRoom.width() / 2 - 8, 220);

/// The figure keeps the chart, and draws it at `size`.
Report::Figure figureOf(const std::shared_ptr<Plot>& chart, const QString& title,
                        const QString& caption, QSize size = kWideChart);

/// Makes a `Chart`, has `fill` give it its data, and adds it unless it has nothing to show.
template <class Chart, class Fill>
void addChart(Report& report, const QString& title, const QString& caption, const Fill& fill,
              QSize size = kWideChart) {
  const auto chart = std::make_shared<Chart>();
  fill(*chart);
  if (chart->isEmpty()) return;
  report.blocks.emplace_back(std::vector{figureOf(chart, title, caption, size)});
}

/// An empty table is left out with its heading, and a very long one is cut, with a note.
void addTable(Report& report, const QString& heading, ShownTable table, bool minor = false);

void addNote(Report& report, const QString& text);
void addNotes(Report& report, const std::vector<std::string>& notes);

/// Adds a table of the distinct inputs, with their hashes.
void addInputs(Report& report, std::span<const InputFile> inputs);
/// Long commands are continued over several lines.
void addCommands(Report& report, const std::vector<std::string>& commands);

/// A value in the style of the measure of that name.
std::string measureCell(std::string_view name, double value);
/// Empty for a node with none.
std::string macsCell(const NodeSummary& node);

}  // namespace assay::gui
