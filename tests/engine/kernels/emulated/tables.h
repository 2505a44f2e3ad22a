#pragma once

#include "engine/kernels/paths/paths.h"

namespace assay::test {

extern const VectorPath kEmulatedAvx2Path;
extern const VectorPath kEmulatedAvx512Path;
extern const ProductKernels kEmulatedAvxVnniProduct;
extern const ProductKernels kEmulatedAvx512VnniProduct;
extern const BFloatKernels kEmulatedAvx512BFloatProduct;
extern const MultiplyKernel kEmulatedAmxMultiply;
extern const MultiplyKernel kEmulatedAmxBFloatMultiply;

}  // namespace assay::test
