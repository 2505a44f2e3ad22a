#include "engine/onnx/factor_folding.h"

#include <algorithm>

#include "assay/graph/graph_summary.h"

namespace assay {
namespace {

class FactorFolder {
 public:
  FactorFolder(Graph& graph, const Graph& folded, const Plan& plan, ValueWriter& values)
      : graph_(graph), folded_(folded), plan_(plan), values_(values), uses_(graph.use_counts()) {
    for_each_node(graph.nodes, [&](Node& node) {
      for (const ValueId value : node.inputs) readers_[value].push_back(&node);
      // Any other output would show the scaled values.
      const auto is_absent = [&](ValueId value) { return value == kNoValue || uses_[value] == 0; };
      if (!node.outputs.empty() &&
          std::ranges::all_of(std::span(node.outputs).subspan(1), is_absent))
        makers_[node.outputs[0]] = &node;
      for (const Subgraph& body : node.subgraphs) {
        for (const ValueId value : body.outputs) readers_[value].push_back(nullptr);
      }
    });
    for (const ValueId value : graph.outputs) readers_[value].push_back(nullptr);
  }

  void fold() {
    for (const auto& [value, readers] : readers_) {
      if (value == kNoValue) continue;
      const std::vector<float>* factors = factors_of(readers.front(), value);
      const auto agrees = [&](const Node* reader) {
        const std::vector<float>* own = factors_of(reader, value);
        return own != nullptr && *own == *factors;
      };
      if (factors == nullptr || !std::ranges::all_of(readers, agrees)) continue;
      const std::vector<Link> chain = chain_to(value, std::ssize(*factors));
      if (!chain.empty()) values_.remember_equalized(value, divide(chain, *factors));
    }
  }

 private:
  // A node between the gain and the products.
  struct Link {
    Node* node;
    std::vector<size_t> constants;  // Its inputs that are to be divided.
    size_t passed = 0;              // The one that comes from the link before.
  };

  const std::vector<float>* factors_of(const Node* reader, ValueId value) const {
    if (reader == nullptr || !reader->is_one_of({"MatMul", "Gemm"}) ||
        reader->attributes.flag("transA") || reader->input(0) != value ||
        std::ranges::count(reader->inputs, value) > 1 || !plan_.nodes.contains(reader->id))
      return nullptr;
    const std::vector<float>& factors = plan_.nodes.at(reader->id).input_factors;
    return factors.empty() ? nullptr : &factors;
  }

  bool is_vector(ValueId value, int64_t length) const {
    const Tensor* tensor = fixed_constant(folded_, value);
    return tensor != nullptr && tensor->dtype() == DType::Float32 && tensor->size() == length &&
           tensor->rank() > 0 && tensor->shape().back() == length;
  }

  // From the products back to the gain. Empty if there is none.
  std::vector<Link> chain_to(ValueId value, int64_t length) const {
    std::vector<Link> chain;
    while (makers_.contains(value) && !values_.is_half(value) &&
           (chain.empty() || readers_.at(value).size() == 1)) {
      Node& node = *makers_.at(value);
      if (plan_.nodes.contains(node.id) || !node.problem.empty()) break;
      const size_t side = is_vector(node.input(1), length) ? 1 : 0;
      const bool has_vector = is_vector(node.input(side), length);
      if (node.is_one_of({"LayerNormalization", "RMSNormalization"})) {
        if (side != 1 || (node.input(2) != kNoValue && !is_vector(node.input(2), length))) break;
        chain.push_back({&node, {1}});
        if (node.input(2) != kNoValue) chain.back().constants.push_back(2);
        return chain;
      }
      if (has_vector && node.is_one_of({"Mul", "Add"})) {
        chain.push_back({&node, {side}, 1 - side});
        // What follows a layer goes into that one's own weights.
        if (node.op == "Mul")
          return follows_layer(node.input(1 - side)) ? std::vector<Link>() : chain;
      } else if (node.op == "Reshape") {
        chain.push_back({&node, {}});
      } else {
        break;
      }
      value = node.input(chain.back().passed);
    }
    return {};
  }

  bool follows_layer(ValueId value) const {
    while (makers_.contains(value)) {
      const Node& node = *makers_.at(value);
      if (is_layer_op(node.op)) return true;
      if (!node.is_one_of({"Add", "Mul", "BatchNormalization"})) break;
      const bool is_second = folded_.constant(node.input(0)) != nullptr;
      if (folded_.constant(node.input(is_second ? 0 : 1)) == nullptr) break;
      value = node.input(is_second ? 1 : 0);
    }
    return false;
  }

  // Each value on the way gets a new name, since it is no longer the file's. Returns the last.
  ValueId divide(const std::vector<Link>& chain, const std::vector<float>& factors) {
    ValueId made = kNoValue;
    for (auto link = chain.rbegin(); link != chain.rend(); ++link) {
      Node& node = *link->node;
      if (made != kNoValue) node.inputs[link->passed] = made;
      for (const size_t index : link->constants) {
        Tensor divided = folded_.constant(node.inputs[index])->clone();
        std::ranges::transform(divided.values<float>(), factors, divided.data<float>(),
                               std::divides<>());
        node.inputs[index] =
            graph_.add_value(graph_.values[node.inputs[index]].name + "/equalized", divided);
      }
      made = node.outputs[0] = graph_.add_value(graph_.values[node.outputs[0]].name + "/equalized");
    }
    return made;
  }

  Graph& graph_;
  const Graph& folded_;
  const Plan& plan_;
  ValueWriter& values_;
  std::vector<int> uses_;
  std::map<ValueId, std::vector<const Node*>> readers_;  // Null for an output.
  std::map<ValueId, Node*> makers_;
};

}  // namespace

void fold_factors_into_norms(Graph& graph, const Graph& folded, const Plan& plan,
                             ValueWriter& values) {
  FactorFolder(graph, folded, plan, values).fold();
}

}  // namespace assay
