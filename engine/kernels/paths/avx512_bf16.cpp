#include "engine/kernels/paths/avx512_bf16_primitives.h"
// The primitives come first.
#include "engine/kernels/micro/bfloat_table.h"
#include "engine/kernels/paths/paths.h"

constinit const assay::BFloatKernels assay::kAvx512BFloatProduct = kBFloatTable;
