#include "tests/engine/kernels/emulated/intrinsics.h"
// Then the path's primitives, with a model in place of vdpbf16ps.
#include "engine/kernels/paths/avx512_primitives.h"
#include "tests/engine/kernels/emulated/bfloat_pairs.h"

namespace assay {
namespace {

Floats add_bfloat_products(Floats sums, Floats a, Floats b) {
  const auto left = __builtin_bit_cast(Ints, a);
  const auto right = __builtin_bit_cast(Ints, b);
  for (int lane = 0; lane < kLanes; ++lane) {
    for (const int place : {1, 0})
      sums[lane] = test::add_bfloat_product(sums[lane], left[lane], right[lane], place);
  }
  return sums;
}

}  // namespace
}  // namespace assay

// Then the micro-kernels over them.
#include "engine/kernels/micro/bfloat_table.h"
#include "tests/engine/kernels/emulated/tables.h"

constinit const assay::BFloatKernels assay::test::kEmulatedAvx512BFloatProduct =
    assay::kBFloatTable;
