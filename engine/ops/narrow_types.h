#pragma once

// ONNX's element types that Tensor lacks. Each is held in a wider type that has all its values, so
// only reading one from a file and converting to one need to know it.

#include <cstdint>
#include <string_view>

#include "assay/tensor/tensor.h"

namespace assay {

struct NarrowType {
  /// How a float spends its bit patterns.
  enum class Patterns {
    Ieee,          ///< The top exponent is for infinities and NaN.
    OneNaN,        ///< All ones is NaN, and there is no infinity.
    UnsignedZero,  ///< What would be −0 is NaN, and there is no infinity.
    AllFinite,
    PowersOfTwo,  ///< No sign, no mantissa and no zero. All ones is NaN.
  };

  int code;
  std::string_view name;
  int bits;
  DType held;
  int mantissa_bits = 0;
  int bias = 0;
  Patterns patterns = Patterns::Ieee;

  /// What the low `bits` of a pattern stand for.
  float decode(uint32_t pattern) const;
  /// The finite range.
  float lowest() const;
  float highest() const;
  /// Of a float type: its nearest value, with ties to even. One past the range becomes the end of
  /// that if `saturates`, and else an infinity or NaN where the type has one.
  float round(float value, bool saturates) const;

  /// Elements lie one after another from the lowest bit, so several may share a byte.
  int64_t packed_bytes(int64_t count) const { return (count * bits + 7) / 8; }
  /// `bytes` must have packed_bytes() for the shape.
  Tensor unpack(std::string_view bytes, const Shape& shape) const;
};

/// The low four bits of each byte of a matrix, two to a byte with the first lowest. A row of odd
/// length is padded.
Tensor paired_nibbles(const Tensor& bytes);

/// Null for any other type.
const NarrowType* find_narrow_type(int64_t code);

}  // namespace assay
