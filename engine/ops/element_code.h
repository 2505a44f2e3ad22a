#pragma once

#include <algorithm>
#include <cstdint>

#include "assay/tensor/dtype.h"

namespace assay {

inline constexpr int64_t kOnnxFloat16 = 10;

inline constexpr std::array<std::string_view, 17> kOnnxTypeNames{
    "undefined", "float32", "uint8",     "int8",       "uint16",  "int16",
    "int32",     "int64",   "string",    "bool",       "float16", "float64",
    "uint32",    "uint64",  "complex64", "complex128", "bfloat16"};

/// The type that holds what ONNX numbers `code`: float32 for float16. Throws an InputError that
/// names any other type Tensor lacks.
inline DType dtype_from_onnx(int64_t code) {
  if (code < 0 || code >= std::ssize(kOnnxTypeNames))
    refuse("element type {} is not supported", code);
  if (code == kOnnxFloat16) return DType::Float32;
  for (const auto& [dtype, name] : kDTypeNames.entries) {
    if (name == kOnnxTypeNames[code]) return dtype;
  }
  refuse("the element type {} is not supported", kOnnxTypeNames[code]);
}

/// The reverse, which never gives float16.
inline int onnx_code(DType dtype) {
  return static_cast<int>(std::ranges::find(kOnnxTypeNames, kDTypeNames.name(dtype)) -
                          kOnnxTypeNames.begin());
}

}  // namespace assay
