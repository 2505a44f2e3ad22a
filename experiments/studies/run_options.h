#pragma once

#include <cstdint>
#include <optional>

#include "assay/core/cpu.h"

namespace assay {

/// The options that every study has.
struct RunOptions {
  int threads = 0;  ///< 0 means usable_cores().
  uint64_t seed = 1;
  std::optional<Isa> isa{};  ///< Empty means the best that the CPU has.
};

}  // namespace assay
