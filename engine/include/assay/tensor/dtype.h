#pragma once

#include <cstdint>
#include <type_traits>

#include "assay/core/enum_names.h"

namespace assay {

enum class DType {
  Float32,
  Float64,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Bool
};

inline constexpr EnumNames<DType, 11> kDTypeNames{"element type",
                                                  {{{DType::Float32, "float32"},
                                                    {DType::Float64, "float64"},
                                                    {DType::Int8, "int8"},
                                                    {DType::Int16, "int16"},
                                                    {DType::Int32, "int32"},
                                                    {DType::Int64, "int64"},
                                                    {DType::UInt8, "uint8"},
                                                    {DType::UInt16, "uint16"},
                                                    {DType::UInt32, "uint32"},
                                                    {DType::UInt64, "uint64"},
                                                    {DType::Bool, "bool"}}}};

/// Calls `visitor` with a zero of the C++ type that `dtype` stands for.
template <class Visitor>
constexpr decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  // clang-format off
  switch (dtype) {
    case DType::Float32: return visitor(float{});
    case DType::Float64: return visitor(double{});
    case DType::Int8: return visitor(int8_t{});
    case DType::Int16: return visitor(int16_t{});
    case DType::Int32: return visitor(int32_t{});
    case DType::Int64: return visitor(int64_t{});
    case DType::UInt8: return visitor(uint8_t{});
    case DType::UInt16: return visitor(uint16_t{});
    case DType::UInt32: return visitor(uint32_t{});
    case DType::UInt64: return visitor(uint64_t{});
    case DType::Bool: break;
  }
  // clang-format on
  return visitor(bool{});
}

/// The DType of a C++ type. Any other type fails to compile.
template <class T>
consteval DType dtype_of() {
  for (const auto& entry : kDTypeNames.entries) {
    const auto same = [](auto zero) { return std::is_same_v<decltype(zero), std::remove_cv_t<T>>; };
    if (visit_dtype(entry.first, same)) return entry.first;
  }
  throw Error("not an element type");
}

constexpr int64_t element_bytes(DType dtype) {
  return visit_dtype(dtype, [](auto zero) { return static_cast<int64_t>(sizeof(zero)); });
}

constexpr bool is_floating(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Float64;
}

}  // namespace assay
