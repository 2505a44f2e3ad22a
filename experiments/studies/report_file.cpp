#include "experiments/studies/report_file.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "engine/core/child_process.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "experiments/document/render.h"

namespace assay {
namespace {

constexpr std::string_view kDrawingProgram = "assay-gui";
constexpr int kBadInputStatus = 2;

}  // namespace

std::filesystem::path program_folder() {
  // The file that this code was loaded from, which has no name if it is the program itself.
  Dl_info unused;
  link_map* own = nullptr;
  dladdr1(&kBadInputStatus, &unused, reinterpret_cast<void**>(&own), RTLD_DL_LINKMAP);
  const bool is_module = own != nullptr && *own->l_name != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_module ? own->l_name : "/proc/self/exe", ignored)
      .parent_path();
}

std::optional<std::filesystem::path> find_sibling_program(std::string_view name) {
  std::string folder = program_folder();
  const char* search_path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  std::istringstream others(search_path != nullptr ? search_path : "");
  do {
    std::filesystem::path program = std::filesystem::path(folder) / name;
    if (program.is_absolute() && access(program.c_str(), X_OK) == 0) return program;
  } while (std::getline(others, folder, ':'));
  return std::nullopt;
}

void require_report_kind(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".csv" || extension == ".html") return;
  if (extension != ".pdf")
    refuse("{}: a report's name must end in .html, .pdf or .csv", path.string());
  if (find_sibling_program(kDrawingProgram)) return;
  refuse("{}: {} draws this kind of report, and is not installed: ask for .html or .csv",
         path.string(), kDrawingProgram);
}

void write_report(const std::filesystem::path& path, const Outcome& outcome,
                  const Monitor& monitor) {
  require_report_kind(path);
  if (extension_of(path) == ".csv")
    return write_file(path, csv_of(outcome.document(Detail::Full).data));
  const std::optional<std::filesystem::path> program = find_sibling_program(kDrawingProgram);
  if (!program) return write_file(path, html_of(outcome.document(Detail::Full)));
  claim_output(path);  // The child does not know what this process has read.
  monitor.report("Drawing the report", 1);
  const ChildOutcome child = run_child({*program, "--report", path, "/dev/stdin"},
                                       format_result(outcome.stored().json), monitor);
  if (child.status == 0) return;
  std::string cause = child.last_error_line;
  if (cause.starts_with(kDrawingProgram)) cause.erase(0, cause.find(' ') + 1);
  if (child.status == kBadInputStatus) throw InputError(cause);
  throw Error(fmt::format("{}: {} failed to draw it: {}", path.string(), kDrawingProgram, cause));
}

}  // namespace assay
