#include "assay/onnx/import.h"

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <memory>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "assay/graph/graph.h"
#include "assay/graph/graph_summary.h"
#include "engine/core/transformed.h"
#include "engine/onnx/graph_proto.h"
#include "engine/onnx/model_files.h"
#include "engine/onnx/tensor_proto.h"
#include "engine/ops/element_code.h"
#include "engine/ops/linear_layer.h"
#include "engine/ops/loops.h"
#include "engine/ops/operator.h"
#include "engine/ops/registry.h"

namespace assay {
namespace {

// Puts every node after those that it reads from, and otherwise keeps the order. Throws an
// InputError that names a node on a cycle.
void sort_topologically(std::vector<Node>& nodes) {
  std::unordered_map<ValueId, size_t> makers;
  makers.reserve(nodes.size());
  for (size_t position = 0; position < nodes.size(); ++position) {
    for (const ValueId value : nodes[position].outputs) makers[value] = position;
  }

  // Depth first with a stack of our own, as a chain may be longer than the call stack is deep.
  enum class State { Unseen, Open, Placed };
  std::vector<State> states(nodes.size(), State::Unseen);
  std::vector<std::pair<size_t, std::vector<ValueId>>> path;
  const auto open = [&](size_t position) {
    if (states[position] == State::Open) {
      refuse("the graph has a cycle: {} depends on its own output", nodes[position].label());
    }
    if (states[position] == State::Placed) return;
    states[position] = State::Open;
    path.emplace_back(position, nodes[position].reads());
  };

  std::vector<Node> sorted;
  sorted.reserve(nodes.size());
  for (size_t root = 0; root < nodes.size(); ++root) {
    open(root);
    while (!path.empty()) {
      auto& [position, unvisited] = path.back();
      if (unvisited.empty()) {
        states[position] = State::Placed;
        sorted.push_back(std::move(nodes[position]));
        path.pop_back();
        continue;
      }
      const auto maker = makers.find(unvisited.back());
      unvisited.pop_back();
      if (maker != makers.end()) open(maker->second);
    }
  }
  nodes = std::move(sorted);
}

struct AttributeText {
  static constexpr size_t kMostItems = 16;
  static constexpr int kMostCharacters = 200;

  template <class Number>
  std::string operator()(const std::vector<Number>& list) const {
    const auto shown = std::span(list).first(std::min(list.size(), kMostItems));
    return fmt::format("[{}{}]", fmt::join(shown, ", "), shown.size() < list.size() ? ", …" : "");
  }
  std::string operator()(const std::string& text) const {
    // A character has at most four bytes, but fmt counts none in bytes that are not UTF-8.
    const std::string shown =
        fmt::format("{:.{}}", text.substr(0, size_t{4} * kMostCharacters), kMostCharacters);
    return shown.size() < text.size() ? shown + "…" : shown;
  }
  std::string operator()(const Tensor& tensor) const { return format_layout(tensor.layout()); }
  std::string operator()(auto number) const { return fmt::format("{}", number); }
};

std::vector<Dimension> decode_dimensions(const onnx::TensorShapeProto& shape) {
  return transformed(shape.dim(), [](const auto& dimension) {
    // Some exporters write -1 for an open dimension.
    const bool fixed = dimension.has_dim_value() && dimension.dim_value() >= 0;
    return fixed ? Dimension{dimension.dim_value()}
                 : Dimension{std::nullopt, dimension.dim_param()};
  });
}

// Resolves names to values, numbers and lifts the nodes, and sorts them. It frees each
// initializer's bytes in the proto once it has them, so that no model is held twice. The inputs
// that `given` names lose their defaults.
class GraphDecoder {
 public:
  GraphDecoder(int opset, ModelFiles& files, bool reads_weights, const std::set<std::string>& given)
      : opset_(opset), files_(files), reads_weights_(reads_weights), given_(given) {}

  Graph decode(onnx::GraphProto& proto) && {
    Subgraph body = decode_body(proto, nullptr);
    if (body.outputs.empty()) refuse("the graph has no outputs");
    graph_.nodes = std::move(body.nodes);
    graph_.outputs = std::move(body.outputs);
    return std::move(graph_);
  }

 private:
  // The names of one graph. A subgraph also sees those of the graphs around it.
  struct Scope {
    std::unordered_map<std::string_view, ValueId> values;  // The text is the proto's.
    Node* owner;
  };

  ValueId define(const std::string& name) {
    const ValueId value = graph_.add_value(name);
    if (!scopes_.back().values.emplace(name, value).second) {
      refuse("the value \"{}\" is defined twice", name);
    }
    return value;
  }

  ValueId resolve(const std::string& name) {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      const auto found = scope->values.find(name);
      if (found == scope->values.end()) continue;
      if (scope != scopes_.rbegin()) std::prev(scope)->owner->captures.push_back(found->second);
      return found->second;
    }
    refuse("nothing defines the value \"{}\"", name);
  }

  // Why Assay cannot hold an element type; empty if it can.
  std::string obstacle_to(int element_code) {
    const NarrowType* narrow = find_narrow_type(element_code);
    if (narrow != nullptr && is_floating(narrow->held) &&
        noted_types_.insert(element_code).second) {
      graph_.notes.push_back(
          fmt::format("The model's {} tensors are held and computed as float32.", narrow->name));
    }
    try {
      dtype_from_onnx(element_code);
    } catch (const InputError& error) {
      return error.what();
    }
    return {};
  }

  void add_initializer(onnx::TensorProto& proto) {
    Value& value = graph_.values[define(proto.name())];
    value.stated_element = proto.data_type();
    value.problem = obstacle_to(proto.data_type());
    if (!value.problem.empty()) return;
    value.constant = located_at(fmt::format("initializer \"{}\"", value.name),
                                [&] { return decode_tensor(proto, files_, reads_weights_); });
    std::string().swap(*proto.mutable_raw_data());
  }

  void add_input(const onnx::ValueInfoProto& proto) {
    // An input that has an initializer is a constant, unless it is given.
    const auto& defined = scopes_.back().values;
    const auto initializer = defined.find(proto.name());
    const bool has_default = initializer != defined.end();
    const bool is_given = scopes_.size() > 1 || given_.contains(proto.name());
    if (has_default && !(is_given && graph_.constant(initializer->second))) return;
    GraphInput input{has_default ? initializer->second : define(proto.name())};
    graph_.values[input.value].constant.reset();
    const auto& type = proto.type().tensor_type();
    graph_.values[input.value].stated_element = type.elem_type();
    if (scopes_.size() > 1) return;
    std::string& problem = graph_.values[input.value].problem;
    problem = proto.type().has_tensor_type() ? obstacle_to(type.elem_type())
                                             : "only tensors are supported";
    if (problem.empty()) input.dtype = dtype_from_onnx(type.elem_type());
    if (type.has_shape()) input.dimensions = decode_dimensions(type.shape());
    graph_.inputs.push_back(std::move(input));
  }

  // With no pass, only the file can say what shape a loop's results would have had.
  void note_empty_stacks(const onnx::GraphProto& body, Node& node) {
    for (int index = 0; index < body.output_size(); ++index) {
      const auto& type = body.output(index).type().tensor_type();
      if (!obstacle_to(type.elem_type()).empty() || type.shape().dim_size() >= kMaxRank) continue;
      Shape shape{0};
      for (const Dimension& one : decode_dimensions(type.shape()))
        shape.push_back(one.size.value_or(0));
      node.attributes.entries[empty_stack_attribute(index)] =
          Tensor(dtype_from_onnx(type.elem_type()), shape);
    }
  }

  void add_attribute(onnx::AttributeProto& proto, Node& node) {
    const auto set = [&](Attribute value) {
      node.attribute_texts[proto.name()] = std::visit(AttributeText(), value);
      node.attributes.entries[proto.name()] = std::move(value);
    };
    switch (proto.type()) {
      case onnx::AttributeProto::INT:
        return set(proto.i());
      case onnx::AttributeProto::FLOAT:
        return set(proto.f());
      case onnx::AttributeProto::STRING:
        return set(proto.s());
      case onnx::AttributeProto::STRINGS:
        return set(fmt::format("{}", fmt::join(proto.strings(), ",")));
      case onnx::AttributeProto::INTS:
        return set(Ints(proto.ints().begin(), proto.ints().end()));
      case onnx::AttributeProto::FLOATS:
        return set(std::vector<float>(proto.floats().begin(), proto.floats().end()));
      case onnx::AttributeProto::GRAPH:
        node.subgraphs.push_back(decode_body(*proto.mutable_g(), &node));
        node.subgraphs.back().attribute = proto.name();
        if (node.is_loop()) {
          note_empty_stacks(proto.g(), node);
        } else if (node.op != "If") {
          node.problem = fmt::format("the attribute \"{}\" is not supported", proto.name());
        }
        return;
      case onnx::AttributeProto::TENSOR:
        if (std::string obstacle = obstacle_to(proto.t().data_type()); !obstacle.empty()) {
          node.problem = std::move(obstacle);
          return;
        }
        if (!node.outputs.empty() && node.outputs[0] != kNoValue) {
          graph_.values[node.outputs[0]].stated_element = proto.t().data_type();
        }
        return set(decode_tensor(proto.t(), files_, reads_weights_));
      default:
        if (node.op == "Optional") return;  // The type of what it does not hold.
        node.problem = fmt::format("the attribute \"{}\" is not supported", proto.name());
    }
  }

  Node decode_node(onnx::NodeProto& proto) {
    Node node{next_id_++, proto.name(), proto.op_type()};
    node.is_from_file = true;
    if (node.name.empty() && proto.output_size() > 0) node.name = proto.output(0);
    if (!is_standard_domain(proto.domain())) node.op = proto.domain() + "." + node.op;
    located_at(node.label(), [&] {
      for (const std::string& name : proto.input()) {
        node.inputs.push_back(name.empty() ? kNoValue : resolve(name));
      }
      for (const std::string& name : proto.output()) {
        node.outputs.push_back(name.empty() ? kNoValue : resolve(name));
      }
      for (auto& attribute : *proto.mutable_attribute()) add_attribute(attribute, node);
    });
    for (const ValueId read : node.reads()) {
      if (const Value& value = graph_.values[read]; !value.problem.empty()) {
        node.problem = fmt::format("\"{}\": {}", value.name, value.problem);
      }
    }
    if (is_standard_domain(proto.domain()) && (opset_ < kOldestOpset || opset_ > kNewestOpset)) {
      node.problem = fmt::format("opset {} is not supported: Assay runs {} to {}", opset_,
                                 kOldestOpset, kNewestOpset);
      return node;
    }
    follow_narrow_types(node);
    follow_widened_scales(node);
    lift_node(node, graph_, opset_);
    return node;
  }

  // MatMulNBits is unpacked on import, and its scales may be float16 ones behind a Cast.
  void follow_widened_scales(Node& node) {
    constexpr size_t kScales = 2;
    const auto to = node.attributes.entries.find("to");
    const int64_t* code =
        to == node.attributes.entries.end() ? nullptr : get_if<int64_t>(&to->second);
    if (node.op == "Cast" && code != nullptr && *code == onnx::TensorProto::FLOAT &&
        node.input(0) != kNoValue && !node.outputs.empty() &&
        is_half_code(graph_.values[node.input(0)].stated_element))
      widened_[node.outputs[0]] = node.input(0);
    if (node.op == "com.microsoft.MatMulNBits" && widened_.contains(node.input(kScales)))
      node.inputs[kScales] = widened_[node.inputs[kScales]];
  }

  // A value of fewer than 16 bits is held in a wider type, so a node that converts to its type must
  // be told which that is. Those of 16 are computed in float32 throughout.
  void follow_narrow_types(Node& node) {
    const auto is_tiny = [](int64_t code) {
      return find_narrow_type(code) != nullptr && !is_half_code(code);
    };
    const auto type_of = [&](size_t index) -> int64_t {
      return node.input(index) == kNoValue ? 0 : graph_.values[node.input(index)].stated_element;
    };
    int64_t made = 0;
    const bool quantizes = node.quantizes();
    if (quantizes || node.is_one_of({"Cast", "CastLike"})) {
      const char* name = quantizes ? "output_dtype" : "to";
      if (const int64_t like = type_of(quantizes ? 2 : 1); is_tiny(like))
        node.attributes.entries[name] = like;
      const auto named = node.attributes.entries.find(name);
      if (named != node.attributes.entries.end() && std::holds_alternative<int64_t>(named->second))
        made = std::get<int64_t>(named->second);
    } else if (node.is_one_of({"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze",
                               "Transpose", "Expand", "Slice", "Gather", "Concat", "Pad"})) {
      made = type_of(0);
    }
    if (is_tiny(made) && !node.outputs.empty() && node.outputs[0] != kNoValue)
      graph_.values[node.outputs[0]].stated_element = static_cast<int>(made);
  }

  Subgraph decode_body(onnx::GraphProto& proto, Node* owner) {
    if (std::ssize(scopes_) > kMaxGraphNesting) {
      refuse("graphs are nested more than {} deep", kMaxGraphNesting);
    }
    node_count_ += proto.node_size();
    if (node_count_ > kMaxNodes) refuse("the model is past the limit of {} nodes", kMaxNodes);
    scopes_.push_back({{}, owner});
    scopes_.back().values.reserve(proto.initializer_size() + proto.node_size());
    for (auto& initializer : *proto.mutable_initializer()) add_initializer(initializer);
    for (const auto& sparse : proto.sparse_initializer()) {
      graph_.values[define(sparse.values().name())].problem = "sparse weights are not supported";
    }
    for (const auto& input : proto.input()) add_input(input);
    // All names first, since the nodes may be out of order.
    for (const auto& node : proto.node()) {
      for (const std::string& name : node.output()) {
        if (!name.empty()) define(name);
      }
    }
    Subgraph body;
    for (const auto& input : proto.input()) body.inputs.push_back(resolve(input.name()));
    body.nodes.reserve(proto.node_size());
    for (auto& node : *proto.mutable_node()) body.nodes.push_back(decode_node(node));
    for (const auto& output : proto.output()) body.outputs.push_back(resolve(output.name()));
    sort_topologically(body.nodes);
    scopes_.pop_back();
    return body;
  }

  int opset_;
  ModelFiles& files_;
  bool reads_weights_;
  const std::set<std::string>& given_;
  int64_t node_count_ = 0;
  std::set<int> noted_types_;
  std::map<ValueId, ValueId> widened_;
  Graph graph_;
  std::vector<Scope> scopes_;
  NodeId next_id_ = 0;
};

int standard_opset(const onnx::ModelProto& model) {
  if (model.opset_import().empty()) refuse("the model names no opset: the file may be cut short");
  for (const auto& opset : model.opset_import()) {
    if (!is_standard_domain(opset.domain())) continue;
    return static_cast<int>(std::clamp<int64_t>(opset.version(), 0, INT32_MAX));
  }
  return kNewestOpset;
}

// What becomes a layer's weights or bias, or a normalisation that is folded into those.
std::set<ValueId> parameters_of_layers(const Graph& graph) {
  std::vector<const Node*> nodes;
  for_each_node(graph.nodes, [&](const Node& node) { nodes.push_back(&node); });
  std::set<ValueId> parameters;
  for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
    const Node& node = **next;
    if (node.inputs.empty() || node.outputs.empty()) continue;
    if (is_layer_op(node.op) || node.op == "BatchNormalization") {
      parameters.insert(node.inputs.begin() + 1, node.inputs.end());
    } else if (only_restates_weights(node.op) && parameters.contains(node.outputs[0])) {
      parameters.insert(node.inputs.begin(), node.inputs.end());
    }
  }
  return parameters;
}

// An initializer that is listed as an input is that input's default. But older exporters list every
// one, and mean nothing by listing the weights; before IR 4 they had to.
void mark_defaults(const onnx::ModelProto& model, Graph& graph) {
  if (model.ir_version() <= kLastIrWithoutDefaults) return;
  std::set<std::string> inputs;
  for (const auto& input : model.graph().input()) inputs.insert(input.name());
  // The main graph's initializers come first.
  const std::span initializers = std::span(graph.values).first(model.graph().initializer_size());
  for (Value& value : initializers) value.is_default = inputs.contains(value.name);
  if (initializers.empty() || !std::ranges::all_of(initializers, &Value::is_default)) return;
  for (const ValueId value : parameters_of_layers(graph)) {
    if (graph.constant(value) != nullptr) graph.values[value].is_default = false;
  }
}

Graph decode_model(GraphOrigin origin, const std::set<std::string>& given, bool reads_weights) {
  // Many small messages are far quicker to make and free in an arena.
  google::protobuf::Arena arena;
  onnx::ModelProto& model = *google::protobuf::Arena::CreateMessage<onnx::ModelProto>(&arena);
  ModelFiles files(std::move(origin));
  files.parse(model);
  const bool has_defaults = model.ir_version() > kLastIrWithoutDefaults;
  Graph graph = GraphDecoder(standard_opset(model), files, reads_weights,
                             has_defaults ? given : std::set<std::string>())
                    .decode(*model.mutable_graph());
  mark_defaults(model, graph);
  graph.hash = files.hash();
  graph.origin = files.origin();
  return graph;
}

Graph decode_file(const std::filesystem::path& path, const std::set<std::string>& given,
                  bool reads_weights) {
  return located_at(path.string(), [&] {
    if (path.empty()) refuse("a model needs the name of its file");
    return decode_model({std::filesystem::absolute(path)}, given, reads_weights);
  });
}

// Importing turns some attributes of older operators into constant inputs named "NODE:attribute".
bool was_an_attribute(const Value& input, const Node& node) {
  return input.name.starts_with(node.name + ':') && input.name.back() >= 'a';
}

Value constant_node_value(const Node& node, const std::string& name) {
  if (!node.problem.empty()) return {name, std::nullopt, node.problem};
  if (node.attributes.entries.size() != 1) return {name, std::nullopt, "it has no single value"};
  return located_at(node.label(), [&] {
    return Value{name, attribute_as_tensor(node.attributes.entries.begin()->second)};
  });
}

}  // namespace

Graph decode_onnx(std::string_view bytes, const std::set<std::string>& given) {
  return decode_model({.bytes = std::make_shared<const std::string>(bytes)}, given, true);
}

Graph decode_onnx_files(const OnnxFiles& files, const std::set<std::string>& given) {
  return decode_model({.bytes = files.model, .data = files.data}, given, true);
}

Graph import_onnx(const std::filesystem::path& path, const std::set<std::string>& given) {
  return decode_file(path, given, true);
}

Graph outline_onnx(const std::filesystem::path& path, const std::set<std::string>& given) {
  return decode_file(path, given, false);
}

std::set<std::string> input_names(const Graph& graph) {
  std::set<std::string> names;
  for (const GraphInput& input : graph.inputs) names.insert(graph.values[input.value].name);
  return names;
}

std::vector<Value> stored_weights(const Graph& graph) {
  std::set<ValueId> not_stored;
  for (const GraphInput& input : graph.inputs) not_stored.insert(input.value);
  std::vector<Value> of_nodes;
  for_each_node(graph.nodes, [&](const Node& node) {
    for (const ValueId input : node.inputs) {
      if (input != kNoValue && was_an_attribute(graph.values[input], node))
        not_stored.insert(input);
    }
    if (node.op == "Constant" && !node.outputs.empty() && node.outputs[0] != kNoValue) {
      of_nodes.push_back(constant_node_value(node, graph.values[node.outputs[0]].name));
    }
  });

  std::vector<Value> weights;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    const Value& value = graph.values[id];
    if ((value.constant || !value.problem.empty()) && !not_stored.contains(id)) {
      weights.push_back(value);
    }
  }
  weights.insert(weights.end(), of_nodes.begin(), of_nodes.end());
  return weights;
}

}  // namespace assay
