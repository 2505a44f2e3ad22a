#pragma once

#include <vector>

#include "assay/kernels/activation.h"

namespace assay {

enum class PointwiseOp {
  // Of `a` and `b`. Min and Max give NaN if either is.
  Add,
  Sub,
  Mul,
  Div,
  Min,
  Max,
  // Of `a` alone.
  Activate,
  Neg,
  Abs,
  Round,  ///< To nearest, with ties to even.
  Floor,
  Sqrt,
  Reciprocal,
  Exp,
  ExpMinusOne,
  Log,
  LogOnePlus,
  Sigmoid,
  Tanh,
  Erf,
  Gelu,
  TanhGelu,  ///< GELU's approximation by tanh.
  /// The instruction's `function` of `a` and `b`, one element at a time.
  Call,
};

using ScalarFunction = double (*)(double a, double b);

constexpr bool is_binary(PointwiseOp op) {
  return op < PointwiseOp::Activate || op == PointwiseOp::Call;
}

/// One operation on numbered values: first the program's inputs, then each earlier instruction's
/// result.
struct PointwiseInstruction {
  PointwiseOp op = PointwiseOp::Add;
  int a = 0;
  int b = 0;
  Activation activation{};            ///< For Activate.
  ScalarFunction function = nullptr;  ///< For Call.
};

/// Float32 operations that are applied element by element. The last gives the result.
using PointwiseProgram = std::vector<PointwiseInstruction>;

}  // namespace assay
