#include "engine/ops/operator.h"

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

}  // namespace assay
