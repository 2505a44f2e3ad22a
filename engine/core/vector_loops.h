#pragma once

// For plain loops outside the kernels that should still run at the speed of memory. A file that
// uses this is named in engine/CMakeLists.txt, for options that let its loops vectorise and that
// keep their results the same on every CPU.

#include "assay/core/cpu.h"

namespace assay {

#if defined(__x86_64__) && defined(__OPTIMIZE__)

template <class Loops>
__attribute__((target("avx2"), flatten)) auto compiled_for_avx2(const Loops& loops) {
  return loops();
}

template <class Loops>
__attribute__((target("avx512f,avx512bw,avx512dq,avx512vl"), flatten)) auto compiled_for_avx512(
    const Loops& loops) {
  return loops();
}

/// Calls `loops()`, compiled with all that it calls for the widest vectors that this CPU has.
template <class Loops>
auto with_widest_vectors(const Loops& loops) {
  static const Isa kIsa = best_isa();
  if (kIsa >= Isa::Avx512) return compiled_for_avx512(loops);
  return kIsa >= Isa::Avx2 ? compiled_for_avx2(loops) : loops();
}

#else

template <class Loops>
auto with_widest_vectors(const Loops& loops) {
  return loops();
}

#endif

}  // namespace assay
