#pragma once

#include <cstdint>
#include <string>

namespace assay {

/// Up to this IR version every initializer is listed as an input, and none can be given.
inline constexpr int64_t kLastIrWithoutDefaults = 3;

/// Whether a domain's operators are the standard ones.
inline bool is_standard_domain(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

}  // namespace assay
