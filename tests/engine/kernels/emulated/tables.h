#pragma once

#include "engine/kernels/paths/paths.h"

namespace assay::test {

extern const VectorPath kEmulatedAvx2Path;
extern const VectorPath kEmulatedAvx512Path;
extern const ProductKernels kEmulatedAvxVnniProduct;
extern const ProductKernels kEmulatedAvx512VnniProduct;
extern const MultiplyKernel kEmulatedAmxMultiply;

}  // namespace assay::test
