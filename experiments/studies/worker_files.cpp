#include "experiments/studies/worker_files.h"

#include <cstdlib>

#include "assay/runtimes/worker_runtime.h"
#include "experiments/studies/report_file.h"

namespace assay {
namespace {

// Both lie in the build folder, and the first in an installation's prefix too.
constexpr const char* kWorkerScript = "share/assay/resources/workers/worker.py";
constexpr const char* kBuiltPython = "runtimes/bin/python";

// The running program is in the Python package, in bin/, or in libexec/assay/. Empty if in none.
std::filesystem::path find_prefix() {
  const std::filesystem::path folder = program_folder();
  for (const auto& prefix : {folder, folder.parent_path(), folder.parent_path().parent_path()}) {
    if (std::filesystem::exists(prefix / kWorkerScript)) return prefix;
  }
  return {};
}

}  // namespace

std::string worker_python() {
  const char* chosen =
      std::getenv("ASSAY_PYTHON");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  if (chosen != nullptr && *chosen != '\0') return chosen;
  const std::filesystem::path prefix = find_prefix();
  const bool is_built = !prefix.empty() && std::filesystem::exists(prefix / kBuiltPython);
  return is_built ? prefix / kBuiltPython : "python3";
}

std::filesystem::path worker_script() {
  const std::filesystem::path prefix = find_prefix();
  if (prefix.empty()) throw RuntimeMissing(fmt::format("Assay's own {} is missing", kWorkerScript));
  return prefix / kWorkerScript;
}

}  // namespace assay
