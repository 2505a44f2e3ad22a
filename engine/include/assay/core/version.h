#pragma once

#include <string_view>

namespace assay {

/// Assay's version, such as "1.2.3".
std::string_view version();

}  // namespace assay
