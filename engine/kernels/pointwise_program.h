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
  Sqrt,
  Reciprocal,
  Exp,
  Sigmoid,
  Tanh,
  Erf,
};

constexpr bool is_binary(PointwiseOp op) { return op < PointwiseOp::Activate; }

/// One operation on numbered values: first the program's inputs, then each earlier instruction's
/// result.
struct PointwiseInstruction {
  PointwiseOp op = PointwiseOp::Add;
  int a = 0;
  int b = 0;
  Activation activation{};  ///< For Activate.
};

/// Float32 operations that are applied element by element. The last gives the result.
using PointwiseProgram = std::vector<PointwiseInstruction>;

}  // namespace assay
