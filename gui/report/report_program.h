#pragma once

namespace assay::gui {

/// Whether the first argument is --report.
bool asksForReport(int argc, char** argv);

/// The whole of `assay-gui --report FILE.html|FILE.pdf RESULT.json`, which write_report() starts.
/// It needs no display, and looks the same on every desktop. Returns the exit status.
int runReportProgram(int argc, char** argv);

}  // namespace assay::gui
