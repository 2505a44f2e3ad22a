#include "experiments/studies/report_file.h"

#include "assay/core/child_process.h"
#include "assay/formats/file.h"
#include "assay/formats/input_guard.h"
#include "experiments/studies/sibling_program.h"

namespace assay {
namespace {

constexpr std::string_view kDrawingProgram = "assay-gui";
constexpr int kBadInputStatus = 2;

std::filesystem::path find_drawing_program(const std::filesystem::path& report) {
  if (const auto program = find_sibling_program(kDrawingProgram)) return *program;
  refuse("{}: {} draws this kind of report, and is not installed: ask for a .csv, or use --save",
         report.string(), kDrawingProgram);
}

void draw_report(const std::filesystem::path& path, const Json& result, const Monitor& monitor) {
  claim_output(path);  // The child does not know what this process has read.
  monitor.report("Drawing the report", 1);
  const ChildOutcome child = run_child({find_drawing_program(path), "--report", path, "/dev/stdin"},
                                       format_result(result), monitor);
  if (child.status == 0) return;
  std::string cause = child.last_error_line;
  if (cause.starts_with(kDrawingProgram)) cause.erase(0, cause.find(' ') + 1);
  if (child.status == kBadInputStatus) throw InputError(cause);
  throw Error(fmt::format("{}: {} failed to draw it: {}", path.string(), kDrawingProgram, cause));
}

}  // namespace

void require_report_kind(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".csv") return;
  if (extension != ".html" && extension != ".pdf") {
    refuse("{}: a report's name must end in .html, .pdf or .csv", path.string());
  }
  find_drawing_program(path);
}

void write_report(const std::filesystem::path& path, const Json& result, const Table& table,
                  const Monitor& monitor) {
  require_report_kind(path);
  if (extension_of(path) == ".csv") return write_file(path, format_csv(table));
  draw_report(path, result, monitor);
}

}  // namespace assay
