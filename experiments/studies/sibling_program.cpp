#include "experiments/studies/sibling_program.h"

#include <unistd.h>

#include <cstdlib>
#include <sstream>

namespace assay {

std::optional<std::filesystem::path> find_sibling_program(std::string_view name) {
  std::error_code ignored;
  std::string folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  const char* search_path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  std::istringstream others(search_path != nullptr ? search_path : "");
  do {
    std::filesystem::path program = std::filesystem::path(folder) / name;
    if (program.is_absolute() && access(program.c_str(), X_OK) == 0) return program;
  } while (std::getline(others, folder, ':'));
  return std::nullopt;
}

}  // namespace assay
