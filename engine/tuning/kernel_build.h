#pragma once

#include <string_view>

namespace assay {

/// A hash of the kernels' sources, the compiler and its flags. It is the same in every program of
/// one build, so they share tuning records. kernel_build.cmake writes the definition.
std::string_view kernel_build();

}  // namespace assay
