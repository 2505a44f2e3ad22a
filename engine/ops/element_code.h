#pragma once

#include <algorithm>
#include <cstdint>

#include "assay/tensor/dtype.h"
#include "engine/ops/narrow_types.h"

namespace assay {

inline constexpr int64_t kOnnxFloat16 = 10;
inline constexpr int64_t kOnnxBFloat16 = 16;
inline constexpr int64_t kOnnxUInt4 = 21;
inline constexpr int64_t kOnnxInt4 = 22;

inline constexpr std::array<std::string_view, 16> kOnnxTypeNames{
    "undefined", "float32", "uint8",   "int8",    "uint16", "int16",  "int32",     "int64",
    "string",    "bool",    "float16", "float64", "uint32", "uint64", "complex64", "complex128"};

/// The type that holds what ONNX numbers `code`, which for a NarrowType is a wider one. Throws an
/// InputError that names any other type Tensor lacks.
inline DType dtype_from_onnx(int64_t code) {
  if (const NarrowType* narrow = find_narrow_type(code)) return narrow->held;
  if (code < 0 || code >= std::ssize(kOnnxTypeNames))
    refuse("element type {} is not supported", code);
  for (const auto& [dtype, name] : kDTypeNames.entries) {
    if (name == kOnnxTypeNames[code]) return dtype;
  }
  refuse("the element type {} is not supported", kOnnxTypeNames[code]);
}

/// Whether that has an answer.
inline bool is_held_type(int64_t code) {
  return find_narrow_type(code) != nullptr ||
         (code >= 0 && code < std::ssize(kOnnxTypeNames) &&
          std::ranges::any_of(
              kDTypeNames.entries,
              [&](const auto& entry) { return entry.second == kOnnxTypeNames[code]; }));
}

/// The reverse of dtype_from_onnx(), which never gives a NarrowType.
inline int onnx_code(DType dtype) {
  return static_cast<int>(std::ranges::find(kOnnxTypeNames, kDTypeNames.name(dtype)) -
                          kOnnxTypeNames.begin());
}

/// The two that whole models are stored in.
inline bool is_half_code(int64_t code) { return code == kOnnxFloat16 || code == kOnnxBFloat16; }

}  // namespace assay
