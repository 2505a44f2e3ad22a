#include "engine/ops/operator.h"

#include <limits>

namespace assay {

Tensor attribute_as_tensor(const Attribute& attribute) {
  return std::visit(
      []<class T>(const T& value) -> Tensor {
        if constexpr (std::is_same_v<T, Tensor>) {
          return value;
        } else if constexpr (std::is_arithmetic_v<T>) {
          return Tensor::from_scalar(value);
        } else if constexpr (std::is_same_v<T, std::string>) {
          refuse("an attribute holds text where numbers belong");
        } else {
          return Tensor::from_values(value);
        }
      },
      attribute);
}

void attribute_to_input(Node& node, Graph& graph, const std::string& name, size_t index) {
  const auto attribute = node.attributes.entries.extract(name);
  if (!attribute) return;
  if (node.input(index) != kNoValue) refuse("\"{}\" is both an attribute and an input", name);
  node.inputs.resize(std::max(node.inputs.size(), index + 1), kNoValue);
  node.inputs[index] =
      graph.add_value(node.name + ":" + name, attribute_as_tensor(attribute.mapped()));
}

std::function<void(Node&, Graph&, int)> lift_attribute(std::string name, size_t index) {
  return [name = std::move(name), index](Node& node, Graph& graph, int /*opset*/) {
    attribute_to_input(node, graph, name, index);
  };
}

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
