// One report of several views' results, with the user's titles and notes.
#pragma once

#include <filesystem>

#include "gui/workspace/workspace.h"

namespace assay::gui {

/// The plan, with a section added for each view that has a result and none yet.
ReportPlan completedPlan(ReportPlan plan, const QStringList& viewsWithResults);

/// Whether the user has typed anything into it.
bool hasText(const ReportPlan& plan);

/// The report that a workspace file's plan asks for. Throws InputError.
Document jointDocumentOf(const std::filesystem::path& workspace);

/// Writes it as HTML or PDF. As for one result, another assay-gui draws it, so call it in a job.
/// Throws InputError and Cancelled.
void writeJointReport(const std::filesystem::path& path, Workspace::Work work,
                      const Monitor& monitor = {});

}  // namespace assay::gui
