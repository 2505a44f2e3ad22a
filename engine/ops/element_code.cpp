#include "assay/ops/element_code.h"

namespace assay {

DType dtype_from_onnx(int64_t code) {
  static constexpr std::array<std::string_view, 17> kNames{
      "undefined", "float32", "uint8",     "int8",       "uint16",  "int16",
      "int32",     "int64",   "string",    "bool",       "float16", "float64",
      "uint32",    "uint64",  "complex64", "complex128", "bfloat16"};
  if (code < 0 || code >= std::ssize(kNames)) refuse("element type {} is not supported", code);
  if (code == kOnnxFloat16) return DType::Float32;
  for (const auto& [dtype, name] : kDTypeNames.entries) {
    if (name == kNames[code]) return dtype;
  }
  refuse("the element type {} is not supported", kNames[code]);
}

}  // namespace assay
