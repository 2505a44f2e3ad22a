#include "engine/kernels/paths/amx_primitives.h"
// The primitives come first.
#include "engine/kernels/micro/amx_product.h"
#include "engine/kernels/paths/paths.h"

constinit const assay::MultiplyKernel assay::kAmxMultiply = multiply_in_tiles<kAvx512VnniProduct>;
