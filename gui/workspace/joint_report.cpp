#include "gui/workspace/joint_report.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/core/child_process.h"
#include "engine/core/printable.h"
#include "engine/formats/input_guard.h"
#include "experiments/studies/report_file.h"
#include "gui/figures/figure_text.h"
#include "gui/workspace/workspace_file.h"

namespace assay::gui {
namespace {

constexpr auto kUntitledReport = "Assay report";

void addUsersNote(Document& report, const QString& note) {
  for (const QString& line : QString(note).replace('\t', ' ').split('\n'))
    report.add_paragraph(printable(line.trimmed().toStdString()));
}

std::string titleOr(const QString& title, const QString& otherwise) {
  return printable((title.trimmed().isEmpty() ? otherwise : title.simplified()).toStdString());
}

// The result's own document goes one level down, so what heads a page alone becomes blocks.
void addSection(Document& report, const ReportSection& section, Document part) {
  report.add_heading(titleOr(section.title, section.view));
  addUsersNote(report, section.note);
  report.add_heading(part.title, true);
  report.add_note(part.subtitle);
  report.add_paragraph(part.finding);
  Table figures{{">figure", "what it is"}};
  for (const auto& [value, caption] : part.key_figures) figures.add({value, caption});
  report.add_table({}, figures);
  for (Document::Block& block : part.blocks) {
    if (auto* heading = std::get_if<Document::Heading>(&block)) heading->is_minor = true;
    report.blocks.push_back(std::move(block));
  }
}

}  // namespace

ReportPlan completedPlan(ReportPlan plan, const QStringList& viewsWithResults) {
  for (const QString& view : viewsWithResults) {
    if (std::ranges::count(plan.sections, view, &ReportSection::view) == 0)
      plan.sections.push_back({view});
  }
  return plan;
}

bool hasText(const ReportPlan& plan) {
  const auto typed = [](const auto& part) { return !(part.title + part.note).isEmpty(); };
  return typed(plan) || std::ranges::any_of(plan.sections, typed);
}

Document jointDocumentOf(const std::filesystem::path& workspace) {
  const UnpackedWorkspace unpacked = readWorkspace(workspace);
  QStringList withResults;
  for (const ViewRecord& view : unpacked.workspace.work.views) {
    const std::vector<OpenedFile>& files = unpacked.files.at(view.name);
    if (!files.empty() && files.front().extension == ".json") withResults << view.name;
  }
  const ReportPlan plan = completedPlan(unpacked.workspace.work.report, withResults);
  Document report{.title = titleOr(plan.title, kUntitledReport)};
  addUsersNote(report, plan.note);
  Words titles;
  for (const ReportSection& section : plan.sections) {
    if (!section.included || !withResults.contains(section.view)) continue;
    const Outcome outcome = open_result_to_show(toPath(unpacked.files.at(section.view)[0].path));
    addSection(report, section, outcome.document(Detail::Full));
    titles.push_back(titleOr(section.title, section.view));
  }
  if (titles.empty())
    refuse("{}: it has no result that is ticked for a report", workspace.string());
  report.subtitle = fmt::to_string(fmt::join(titles, " · "));
  return report;
}

void writeJointReport(const std::filesystem::path& path, Workspace::Work work,
                      const Monitor& monitor) {
  const std::optional<std::filesystem::path> program = find_sibling_program("assay-gui");
  if (!program) refuse("assay-gui draws the report, and is no longer where it was");
  require_room_for(path);
  claim_output(path);  // The child does not know what this process has read.
  for (const ReportSection& section : work.report.sections) {
    if (section.included) continue;
    std::erase_if(work.views, [&](const ViewRecord& view) { return view.name == section.view; });
  }
  const QTemporaryDir folder;
  if (!folder.isValid()) refuse("{}", folder.errorString().toStdString());
  const std::filesystem::path workspace = toPath(folder.filePath("report") + kWorkspaceExtension);
  writeWorkspace(workspace, {std::move(work)}, monitor.part(0, 0.2));
  monitor.report("Drawing the report", 0.2);
  const ChildOutcome child = run_child({*program, "--report", path, workspace}, {}, monitor);
  if (child.status != 0) refuse("{}: {}", path.string(), child.last_error_line);
}

}  // namespace assay::gui
