#include "engine/ops/activation_of.h"

#include <limits>

namespace assay {

std::optional<Activation> activation_of(const Node& node, const ConstantLookup& constant_input) {
  using Kind = Activation::Kind;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Attributes& given = node.attributes;
  if (node.op == "Relu") return Activation{Kind::Clip, 0, kInfinity};
  if (node.op == "LeakyRelu") return Activation{Kind::LeakyRelu, given.real("alpha", 0.01F)};
  if (node.op == "HardSwish") return Activation{Kind::HardSwish};
  if (node.op == "HardSigmoid") {
    return Activation{Kind::HardSigmoid, given.real("alpha", 0.2F), given.real("beta", 0.5F)};
  }
  if (node.op != "Clip") return std::nullopt;

  const auto bound = [&](size_t index, float absent) -> std::optional<float> {
    if (node.input(index) == kNoValue) return absent;
    const std::optional<Tensor> value = constant_input(index);
    if (!value || value->size() != 1) return std::nullopt;
    return value->to_vector<float>()[0];
  };
  const std::optional<float> low = bound(1, -kInfinity);
  const std::optional<float> high = bound(2, kInfinity);
  if (!low || !high) return std::nullopt;
  return Activation{Kind::Clip, *low, *high};
}

}  // namespace assay
