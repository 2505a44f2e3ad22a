#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace assay {

/// Finds "assay" or "assay-gui": beside the running program, or else on the PATH.
std::optional<std::filesystem::path> find_sibling_program(std::string_view name);

}  // namespace assay
