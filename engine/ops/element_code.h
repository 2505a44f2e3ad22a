#pragma once

#include <cstdint>

#include "assay/tensor/dtype.h"

namespace assay {

inline constexpr int64_t kOnnxFloat16 = 10;

/// The type that holds what ONNX numbers `code`: float32 for float16. Throws an InputError that
/// names any other type Tensor lacks.
DType dtype_from_onnx(int64_t code);

/// The reverse, which never gives float16.
int onnx_code(DType dtype);

}  // namespace assay
