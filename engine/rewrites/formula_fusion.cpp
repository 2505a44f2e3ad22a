#include <algorithm>
#include <cmath>
#include <numbers>

#include "assay/rewrites/rewrites.h"
#include "engine/ops/axes.h"

namespace assay {
namespace {

// Exporters round constants to float32, or to the digits of a paper.
bool is_about(double value, double wanted) { return std::abs(value - wanted) <= 1e-6 * wanted; }

struct Product {
  double coefficient = 1;
  std::vector<ValueId> factors{};

  bool is(double wanted, ValueId x, size_t power) const {
    return is_about(coefficient, wanted) && factors == std::vector(power, x);
  }
};

// Reads a formula backwards from its last node, and notes the nodes that it takes in.
class FormulaReader {
 public:
  FormulaReader(const Graph& graph, const std::vector<int>& producers, const std::vector<int>& uses)
      : graph_(graph), producers_(producers), uses_(uses) {}

  /// Positions in the graph's nodes.
  const std::vector<int>& taken() const { return taken_; }

  /// The operator, inputs and attributes of one node that does the work of `last` and taken().
  /// A malformed node is left as it is, so that compiling reports it under its own name.
  std::optional<Node> read(const Node& last) {
    if (!is_plain(last)) return std::nullopt;
    if (last.op == "Where" && last.inputs.size() == 3) return read_guarded_softmax(last);
    if (last.inputs.size() != 2) return std::nullopt;
    try {
      for (const size_t side : {0, 1}) {
        taken_.clear();
        if (auto node = read_gated(last, side)) return node;
        taken_.clear();
        if (auto node = read_affine_tail(last, side)) return node;
        taken_.clear();
        if (auto node = read_rms_norm(last, side)) return node;
      }
      taken_.clear();
      return read_layer_norm(last);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

 private:
  static bool is_plain(const Node& node) {
    return node.problem.empty() && node.outputs.size() == 1 &&
           std::ranges::count(node.inputs, kNoValue) == 0;
  }

  // The node that makes `value`, if it is an `op` of so many inputs that only the formula reads.
  const Node* peek(ValueId value, std::string_view op, size_t inputs, int readers = 1) const {
    if (value == kNoValue || producers_[value] < 0 || uses_[value] != readers) return nullptr;
    const Node& node = graph_.nodes[producers_[value]];
    return node.op == op && node.inputs.size() == inputs && is_plain(node) ? &node : nullptr;
  }

  const Node* take(ValueId value, std::string_view op, size_t inputs, int readers = 1) {
    const Node* node = peek(value, op, inputs, readers);
    if (node != nullptr) taken_.push_back(producers_[value]);
    return node;
  }

  // Only a true scalar, since any other shape could add axes.
  std::optional<double> number(ValueId value) const {
    const Tensor* tensor = graph_.constant(value);
    if (tensor == nullptr || tensor->rank() > 0 || tensor->dtype() != DType::Float32) return {};
    return *tensor->data<float>();
  }

  // x, if `value` is x + `addend`.
  ValueId without_addend(ValueId value, double addend) {
    const Node* add = take(value, "Add", 2);
    for (size_t side = 0; add != nullptr && side < 2; ++side) {
      if (number(add->inputs[side]) == addend) return add->inputs[1 - side];
    }
    return kNoValue;
  }

  bool multiply_by_node(const Node& node, Product& product) {
    const std::optional<double> right = number(node.inputs[1]);
    if (node.op == "Mul") {
      multiply_by(node.inputs[0], product);
      multiply_by(node.inputs[1], product);
    } else if (node.op == "Div" && right) {
      product.coefficient /= *right;
      multiply_by(node.inputs[0], product);
    } else if (node.op == "Pow" && (right == 2 || right == 3)) {
      product.factors.insert(product.factors.end(), static_cast<size_t>(*right), node.inputs[0]);
    } else {
      return false;
    }
    return true;
  }

  // Spreads out products, however they are bracketed.
  void multiply_by(ValueId value, Product& product) {
    // No formula has more nodes, and a long chain is not read again from each of its links.
    constexpr size_t kMostNodes = 12;
    if (const auto constant = number(value)) {
      product.coefficient *= *constant;
      return;
    }
    for (const char* op : {"Mul", "Div", "Pow"}) {
      const Node* node = taken_.size() < kMostNodes ? take(value, op, 2) : nullptr;
      if (node == nullptr) continue;
      if (multiply_by_node(*node, product)) return;
      taken_.pop_back();
    }
    product.factors.push_back(value);
  }

  Product product_of(ValueId value) {
    Product product;
    multiply_by(value, product);
    return product;
  }

  // Whether `value` is √(2/π) (x + 0.044715 x³).
  bool is_gelu_cubic(ValueId value, ValueId x) {
    const Product outer = product_of(value);
    if (outer.factors.size() != 1 ||
        !is_about(outer.coefficient, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)) {
      return false;
    }
    const Node* sum = take(outer.factors[0], "Add", 2);
    return sum != nullptr && std::ranges::count(sum->inputs, x) == 1 &&
           product_of(sum->inputs[sum->inputs[0] == x ? 1 : 0]).is(0.044715, x, 3);
  }

  // An activation that is x times a gate of x, with x as factor number `side`.
  std::optional<Node> read_gated(const Node& last, size_t side) {
    Product product;
    if (!multiply_by_node(last, product) || product.factors.size() != 2) return std::nullopt;
    const ValueId x = product.factors[side];
    const ValueId gate = product.factors[1 - side];
    Node result{.inputs = {x}};
    bool found = false;
    if (const Node* sigmoid = take(gate, "Sigmoid", 1)) {
      result.op = "Swish";
      found = product.coefficient == 1 && sigmoid->inputs[0] == x;
    } else if (const Node* ramp = take(gate, "HardSigmoid", 1)) {
      result.op = "HardSwish";
      found = product.coefficient == 1 && ramp->inputs[0] == x &&
              is_about(ramp->attributes.real("alpha", 0.2F), 1.0 / 6) &&
              ramp->attributes.real("beta", 0.5F) == 0.5F;
    } else if (const Node* clip = take(gate, "Clip", 3)) {
      result.op = "HardSwish";
      found = is_about(product.coefficient, 1.0 / 6) && number(clip->inputs[1]) == 0 &&
              number(clip->inputs[2]) == 6 && without_addend(clip->inputs[0], 3) == x;
    } else if (product.coefficient == 0.5) {
      result.op = "Gelu";
      const ValueId curve = without_addend(gate, 1);
      if (const Node* erf = take(curve, "Erf", 1)) {
        found = product_of(erf->inputs[0]).is(1 / std::numbers::sqrt2, x, 1);
      } else if (const Node* tanh = take(curve, "Tanh", 1)) {
        result.attributes.entries["approximate"] = std::string("tanh");
        found = is_gelu_cubic(tanh->inputs[0], x);
      }
    }
    return found ? std::optional(result) : std::nullopt;
  }

  // Where(IsNaN(s), 0, s) of a softmax s, which PyTorch writes for queries that have no key.
  std::optional<Node> read_guarded_softmax(const Node& last) {
    const Node* test = take(last.inputs[0], "IsNaN", 1);
    const Node* softmax = take(last.inputs[2], "Softmax", 1, 2);
    if (test == nullptr || softmax == nullptr || test->inputs[0] != last.inputs[2] ||
        number(last.inputs[1]) != 0)
      return std::nullopt;
    Node result{.op = softmax->op, .inputs = softmax->inputs, .attributes = softmax->attributes};
    result.attributes.entries[kZeroesNan] = int64_t{1};
    return result;
  }

  // x, if `value` is its mean along the last axis.
  ValueId averaged(ValueId value) {
    const Node* mean = take(value, "ReduceMean", 2);
    if (mean == nullptr || !mean->attributes.flag("keepdims", true)) return kNoValue;
    const Tensor* axes = graph_.constant(mean->inputs[1]);
    const bool last = axes != nullptr && axes->size() == 1 && axes->to_vector<int64_t>()[0] == -1;
    return last ? mean->inputs[0] : kNoValue;
  }

  // The squares and the epsilon, if `value` is √(mean(squares) + epsilon).
  std::optional<std::pair<ValueId, float>> root_of_mean(ValueId value) {
    const Node* root = take(value, "Sqrt", 1);
    const Node* sum = root != nullptr ? take(root->inputs[0], "Add", 2) : nullptr;
    if (sum == nullptr) return std::nullopt;
    const size_t side = number(sum->inputs[1]) ? 0 : 1;
    const std::optional<double> epsilon = number(sum->inputs[1 - side]);
    const ValueId squares = averaged(sum->inputs[side]);
    if (!epsilon || squares == kNoValue) return std::nullopt;
    return std::pair{squares, static_cast<float>(*epsilon)};
  }

  // d / √(mean(d²) + epsilon), where d = x − mean(x).
  std::optional<Node> read_layer_norm(const Node& last) {
    const auto root = last.op == "Div" ? root_of_mean(last.inputs[1]) : std::nullopt;
    if (!root) return std::nullopt;
    const auto [squares, epsilon] = *root;
    const ValueId deviation = last.inputs[0];
    const int readers = peek(squares, "Pow", 2) != nullptr ? 2 : 3;
    const Node* difference = take(deviation, "Sub", 2, readers);
    if (difference == nullptr || !product_of(squares).is(1, deviation, 2) ||
        averaged(difference->inputs[1]) != difference->inputs[0]) {
      return std::nullopt;
    }
    return Node{.op = "LayerNormalization",
                .inputs = {difference->inputs[0]},
                .attributes = {{{"epsilon", epsilon}}}};
  }

  // The root by which `value` divides x: as x / root, x × Reciprocal(root) or x × (1 / root).
  std::pair<ValueId, ValueId> quotient(ValueId value) {
    if (const Node* division = take(value, "Div", 2))
      return {division->inputs[0], division->inputs[1]};
    const Node* product = take(value, "Mul", 2);
    for (size_t side = 0; product != nullptr && side < 2; ++side) {
      const ValueId x = product->inputs[1 - side];
      if (const Node* inverse = take(product->inputs[side], "Reciprocal", 1))
        return {x, inverse->inputs[0]};
      const Node* inverse = peek(product->inputs[side], "Div", 2);
      if (inverse != nullptr && number(inverse->inputs[0]) == 1)
        return {x, take(product->inputs[side], "Div", 2)->inputs[1]};
    }
    return {kNoValue, kNoValue};
  }

  // x / √(mean(x²) + epsilon) × a constant vector.
  std::optional<Node> read_rms_norm(const Node& last, size_t side) {
    const Tensor* gain = graph_.constant(last.inputs[1 - side]);
    if (last.op != "Mul" || gain == nullptr || gain->rank() != 1 || gain->dtype() != DType::Float32)
      return std::nullopt;
    const auto [x, divisor] = quotient(last.inputs[side]);
    const auto root = root_of_mean(divisor);
    if (!root) return std::nullopt;
    const auto [squares, epsilon] = *root;
    if (!product_of(squares).is(1, x, 2)) return std::nullopt;
    return Node{.op = "RMSNormalization",
                .inputs = {x, last.inputs[1 - side]},
                .attributes = {{{"epsilon", epsilon}}}};
  }

  // A constant scale, and then a constant bias, after a LayerNormalization that lacks them.
  std::optional<Node> read_affine_tail(const Node& last, size_t side) {
    const Tensor* parameter = graph_.constant(last.inputs[1 - side]);
    if ((last.op != "Mul" && last.op != "Add") || parameter == nullptr || parameter->rank() != 1) {
      return std::nullopt;
    }
    const Node* norm = take(last.inputs[side], "LayerNormalization", last.op == "Mul" ? 1 : 2);
    if (norm == nullptr) return std::nullopt;
    Node result{.op = norm->op, .inputs = norm->inputs, .attributes = norm->attributes};
    result.inputs.push_back(last.inputs[1 - side]);
    return result;
  }

  const Graph& graph_;
  const std::vector<int>& producers_;
  const std::vector<int>& uses_;
  std::vector<int> taken_;
};

}  // namespace

void fuse_formulas(Graph& graph) {
  const std::vector<int> producers = graph.producers();
  std::vector<int> uses = graph.use_counts();
  const auto count_inputs = [&](const Node& node, int change) {
    for (const ValueId value : node.inputs) uses[value] += change;
  };
  for (Node& last : graph.nodes) {
    FormulaReader reader(graph, producers, uses);
    std::optional<Node> whole = reader.read(last);
    if (!whole) continue;
    for (const int position : reader.taken()) {
      Node& part = graph.nodes[position];
      count_inputs(part, -1);
      last.fused.push_back(part.id);
      last.fused.insert(last.fused.end(), part.fused.begin(), part.fused.end());
      part.outputs.clear();
    }
    std::ranges::sort(last.fused);
    count_inputs(last, -1);
    count_inputs(*whole, 1);
    last.op = std::move(whole->op);
    last.inputs = std::move(whole->inputs);
    last.attributes = std::move(whole->attributes);
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

}  // namespace assay
