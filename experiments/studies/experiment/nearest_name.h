#pragma once

#include <span>
#include <string>
#include <string_view>

namespace assay {

/// The first of `names` that the fewest edits make of `typed`. A swap of neighbours is one edit,
/// and letter case is ignored. `names` must not be empty.
const std::string& nearest_name(std::string_view typed, std::span<const std::string> names);

}  // namespace assay
