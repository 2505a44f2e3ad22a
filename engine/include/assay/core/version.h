#pragma once

#include <string_view>

namespace assay {

/// Assay's version, such as "1.2.3".
std::string_view version();

/// A hash of the engine's sources and of how they were compiled.
std::string_view engine_build();

}  // namespace assay
