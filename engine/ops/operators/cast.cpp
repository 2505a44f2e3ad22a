#include "assay/ops/element_code.h"
#include "assay/ops/operator.h"

namespace assay {
namespace {

Operands lower_cast(Lowering& lowering) {
  const DType dtype = dtype_from_onnx(lowering.attributes().require<int64_t>("to"));
  const Operand& input = lowering.input(0);
  return {input.dtype() == dtype ? input : lowering.packed(input, dtype)};
}

}  // namespace

std::vector<Operator> cast_operators() {
  // saturate and round_mode bear only on 8-bit floats, which "to" refuses.
  return {{"Cast", 1, {"to", "saturate", "round_mode"}, lower_cast}};
}

}  // namespace assay
