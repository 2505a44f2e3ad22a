#pragma once

#include "engine/kernels/paths/avx512_primitives.h"

// The tile instructions. GCC 12's intrinsics for them do not tell the compiler what memory they
// read, so it may drop or delay the stores that fill it.

namespace assay {
namespace {

/// Gives the eight tiles the shapes in 64 bytes, and clears them.
ASSAY_INLINE void load_tile_config(const void* config) {
  asm volatile("ldtilecfg (%0)" : : "r"(config) : "memory");
}

/// Gives zeros if the tiles are not in use, and loading those releases them again.
ASSAY_INLINE void store_tile_config(void* config) {
  asm volatile("sttilecfg (%0)" : : "r"(config) : "memory");
}

/// `stride` is in bytes, from one row to the next.
template <int Tile>
ASSAY_INLINE void load_tile(const void* source, int64_t stride) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(source), "r"(stride), "i"(Tile) : "memory");
}

template <int Tile>
ASSAY_INLINE void store_tile(void* target, int64_t stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(target), "r"(stride), "i"(Tile) : "memory");
}

/// Adds a product of two matrices of words, of four unsigned and four signed bytes, unsaturated.
template <int Sums, int Integers, int Weights>
ASSAY_INLINE void add_tile_product() {
  asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Integers), "i"(Weights));
}

/// The same for words of two bfloat16, and sums in float32.
template <int Sums, int Inputs, int Weights>
ASSAY_INLINE void add_bfloat_tile_product() {
  asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Inputs), "i"(Weights));
}

}  // namespace
}  // namespace assay
