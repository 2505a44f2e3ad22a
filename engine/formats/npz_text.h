#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace assay {

/// The text that an .npz archive stores as `name`, if that is one short ASCII string. Throws an
/// InputError for a damaged archive.
std::optional<std::string> find_npz_text(std::string_view archive, std::string_view name);

}  // namespace assay
