#pragma once

#include "engine/kernels/drivers/vector_path.h"

namespace assay {

/// `base` with other int8 products, which is all that VNNI and its like change.
VectorPath with_int8_product(VectorPath base, const ProductKernels& product);

// Each of these is defined by the one file that is compiled for its instruction set.
extern const VectorPath kPortablePath;
extern const VectorPath kAvx2Path;
extern const VectorPath kAvx512Path;
extern const ProductKernels kAvxVnniProduct;
extern const ProductKernels kAvx512VnniProduct;
extern const VectorPath kNeonPath;
extern const ProductKernels kNeonDotProduct;
extern const ProductKernels kNeonI8mmProduct;

}  // namespace assay
