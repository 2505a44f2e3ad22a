#include "assay/ops/element_code.h"
#include "assay/ops/operator.h"
#include "assay/ops/term.h"

namespace assay {
namespace {

Operands lower_cast(Lowering& lowering) {
  const DType dtype = dtype_from_onnx(lowering.attributes().require<int64_t>("to"));
  return {Term::input(lowering, 0).cast(dtype)};
}

Operands lower_cast_like(Lowering& lowering) {
  return {Term::input(lowering, 0).cast(lowering.input(1).dtype())};
}

}  // namespace

std::vector<Operator> cast_operators() {
  // saturate and round_mode bear only on 8-bit floats, which are refused.
  return {{"Cast", 1, {"to", "saturate", "round_mode"}, lower_cast},
          {"CastLike", 2, {"saturate", "round_mode"}, lower_cast_like}};
}

}  // namespace assay
