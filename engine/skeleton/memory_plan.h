#pragma once

#include <cstdint>
#include <vector>

#include "assay/ops/program.h"

namespace assay {

/// Where a program's temporary buffers lie in one block of memory.
struct MemoryPlan {
  std::vector<int64_t> offsets;  ///< In bytes, by BufferId. Each starts a cache line.
  int64_t bytes = 0;
};

/// Gives buffers that are never live together the same memory. The buffers of the program's
/// inputs and outputs belong to the caller, and get none.
MemoryPlan plan_memory(const Program& program);

}  // namespace assay
