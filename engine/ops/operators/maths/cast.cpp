#include <algorithm>

#include "engine/formats/half.h"
#include "engine/ops/element_code.h"
#include "engine/ops/operator.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

// float16 is held as float32, so casting to it only rounds.
Operand rounded_to_half(Lowering& lowering) {
  const Operand source = lowering.packed(lowering.input(0), DType::Float32);
  Operand result = lowering.allocate(source.layout);
  lowering.emit({source}, result, [size = source.size()](const Target& /*target*/) {
    return Kernel{[size](const KernelArguments& at) {
      std::transform(at.input(), at.input() + size, at.output(),
                     [](float value) { return round_to_half(value); });
    }};
  });
  return result;
}

Operands lower_cast(Lowering& lowering) {
  const auto code = lowering.attributes().require<int64_t>("to");
  if (code == kOnnxFloat16) return {rounded_to_half(lowering)};
  return {Term::input(lowering, 0).cast(dtype_from_onnx(code))};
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
