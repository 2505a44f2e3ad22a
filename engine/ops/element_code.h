#pragma once

#include <cstdint>

#include "assay/tensor/dtype.h"

namespace assay {

/// The type that ONNX numbers `code`. Throws an InputError that names any type Tensor lacks.
DType dtype_from_onnx(int64_t code);

}  // namespace assay
