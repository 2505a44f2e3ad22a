#pragma once

#include "engine/kernels/drivers/vector_path.h"

namespace assay {

/// `base` with other int8 products, which is all that VNNI and its like change.
VectorPath with_int8_product(VectorPath base, const ProductKernels& product);

/// `base` with another kernel for the same int8 inputs and panels, as AMX has.
VectorPath with_int8_multiply(VectorPath base, MultiplyKernel multiply);

VectorPath with_bfloat_product(VectorPath base, const BFloatKernels& product);

// Each of these is defined by the one file that is compiled for its instruction set.
extern const VectorPath kPortablePath;
extern const VectorPath kAvx2Path;
extern const VectorPath kAvx512Path;
extern const ProductKernels kAvxVnniProduct;
extern const ProductKernels kAvx512VnniProduct;
extern const BFloatKernels kAvx512BFloatProduct;
extern const MultiplyKernel kAmxMultiply;
extern const MultiplyKernel kAmxBFloatMultiply;
extern const VectorPath kNeonPath;
extern const ProductKernels kNeonDotProduct;
extern const ProductKernels kNeonI8mmProduct;

}  // namespace assay
