#include "assay/graph/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "assay/graph/plan.h"
#include "engine/core/transformed.h"

namespace assay {

bool Node::is_one_of(std::initializer_list<std::string_view> ops) const {
  return std::ranges::count(ops, op) > 0;
}

std::vector<ValueId> Node::reads() const {
  std::vector<ValueId> values = inputs;
  std::erase(values, kNoValue);
  values.insert(values.end(), captures.begin(), captures.end());
  return values;
}

std::string Node::label() const { return fmt::format("node \"{}\" ({})", name, op); }

bool GraphInput::accepts(const Shape& shape) const {
  return !dimensions ||
         std::ranges::equal(*dimensions, shape, [](const Dimension& dimension, int64_t extent) {
           return dimension.size.value_or(extent) == extent;
         });
}

std::string GraphInput::format_dimensions() const {
  if (!dimensions) return "any shape";
  const auto format = [](const Dimension& dimension) {
    if (dimension.size) return std::to_string(*dimension.size);
    return dimension.symbol.empty() ? "?" : "<" + dimension.symbol + ">";
  };
  return dimensions->empty() ? "scalar"
                             : fmt::format("{}", fmt::join(transformed(*dimensions, format), "x"));
}

ValueId Graph::add_value(std::string name, std::optional<Tensor> constant) {
  values.push_back({std::move(name), std::move(constant)});
  return static_cast<ValueId>(values.size() - 1);
}

const Tensor* Graph::constant(ValueId value) const {
  return value != kNoValue && values[value].constant ? &*values[value].constant : nullptr;
}

ValueId Graph::value_named(const std::string& name) const {
  const auto value = std::ranges::find(values, name, &Value::name);
  if (value == values.end()) refuse("the graph has no value named \"{}\"", name);
  return static_cast<ValueId>(value - values.begin());
}

std::vector<int> Graph::producers() const {
  std::vector<int> positions(values.size(), -1);
  for (size_t position = 0; position < nodes.size(); ++position) {
    for (const ValueId value : nodes[position].outputs) {
      if (value != kNoValue) positions[value] = static_cast<int>(position);
    }
  }
  return positions;
}

std::map<NodeId, const Node*> Graph::nodes_by_id() const {
  std::map<NodeId, const Node*> by_id;
  for_each_node(nodes, [&](const Node& node) {
    if (!node.is_part) by_id.emplace(node.id, &node);
  });
  return by_id;
}

std::vector<int> Graph::use_counts() const {
  std::vector<int> counts(values.size());
  for (const Node& node : nodes) {
    for (const ValueId value : node.reads()) ++counts[value];
  }
  for (const ValueId value : outputs) ++counts[value];
  return counts;
}

bool QuantizedWeights::operator==(const QuantizedWeights& other) const {
  if (scales != other.scales || bias != other.bias || offsets != other.offsets ||
      integers.layout() != other.integers.layout()) {
    return false;
  }
  return integers.raw() == other.integers.raw() ||
         std::memcmp(integers.contiguous().raw(), other.integers.contiguous().raw(),
                     integers.layout().bytes()) == 0;
}

}  // namespace assay
