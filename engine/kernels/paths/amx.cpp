#include "engine/kernels/paths/amx_primitives.h"
// The primitives come first.
#include "engine/kernels/micro/amx_product.h"
#include "engine/kernels/paths/paths.h"

constinit const assay::MultiplyKernel assay::kAmxMultiply =
    multiply_in_tiles<TileFactors::Bytes, kAvx512VnniProduct>;
constinit const assay::MultiplyKernel assay::kAmxBFloatMultiply =
    multiply_in_tiles<TileFactors::BFloats, kAvx512BFloatProduct>;
