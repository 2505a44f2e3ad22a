#include "assay/onnx/export.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "assay/core/version.h"
#include "assay/onnx/standard_form.h"
#include "assay/onnx/tensor_proto.h"
#include "assay/ops/element_code.h"
#include "assay/ops/registry.h"
#include "assay/rewrites/node_writer.h"
#include "assay/rewrites/plan_nodes.h"

namespace assay {
namespace {

// The first that may hold opset 21.
constexpr int64_t kExportIrVersion = 10;

class UniqueNames {
 public:
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    while (name.empty() || !taken_.insert(name).second) {
      name = fmt::format("{}_{}", wanted, ++repeats_[wanted]);
    }
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> repeats_;
};

class GraphEncoder {
 public:
  explicit GraphEncoder(const Graph& graph) : graph_(graph), names_(graph.values.size()) {
    // These come first, so that they keep their names.
    for (const GraphInput& input : graph.inputs) name_of(input.value);
    for (const ValueId value : graph.outputs) name_of(value);
  }

  void encode(onnx::GraphProto& proto) {
    encode_body(graph_.nodes, graph_.outputs, {&proto});
    for (ValueId value = 0; value < std::ssize(graph_.values); ++value) {
      if (graph_.constant(value) == nullptr) continue;
      const auto home = homes_.find(value);
      onnx::GraphProto& body = home == homes_.end() ? proto : *home->second.back();
      onnx::TensorProto& initializer = *body.add_initializer();
      initializer.set_name(name_of(value));
      encode_tensor(*graph_.constant(value), initializer);
    }
  }

 private:
  /// From the main graph inwards.
  using Scopes = std::vector<onnx::GraphProto*>;

  // A constant goes in the innermost body that holds all its readers, since a runtime hands each
  // outer value to a branch on every run.
  void note_reads(const std::vector<ValueId>& values, const Scopes& scopes) {
    for (const ValueId value : values) {
      if (value == kNoValue || graph_.constant(value) == nullptr) continue;
      Scopes& home = homes_.try_emplace(value, scopes).first->second;
      home.erase(std::ranges::mismatch(home, scopes).in1, home.end());
    }
  }

  std::string name_of(ValueId value) {
    if (value == kNoValue) return {};
    if (names_[value].empty()) names_[value] = value_names_.take(graph_.values[value].name);
    return names_[value];
  }

  std::vector<std::string> names_of(std::vector<ValueId> values) {
    while (!values.empty() && values.back() == kNoValue) values.pop_back();
    std::vector<std::string> names(values.size());
    std::ranges::transform(values, names.begin(), [&](ValueId value) { return name_of(value); });
    return names;
  }

  void encode_body(const std::vector<Node>& nodes, const std::vector<ValueId>& outputs,
                   const Scopes& scopes) {
    note_reads(outputs, scopes);
    for (const Node& node : nodes) {
      note_reads(node.inputs, scopes);
      onnx::NodeProto& proto = *scopes.back()->add_node();
      proto.set_name(node_names_.take(node.name));
      proto.set_op_type(node.op);
      for (const std::string& name : names_of(node.inputs)) proto.add_input(name);
      for (const std::string& name : names_of(node.outputs)) proto.add_output(name);
      for (const auto& [name, value] : node.attributes.entries) {
        onnx::AttributeProto& attribute = *proto.add_attribute();
        attribute.set_name(name);
        encode_attribute(value, attribute);
      }
      for (const Subgraph& branch : node.subgraphs) {
        onnx::AttributeProto& attribute = *proto.add_attribute();
        attribute.set_name(branch.attribute);
        attribute.set_type(onnx::AttributeProto::GRAPH);
        onnx::GraphProto& inner = *attribute.mutable_g();
        inner.set_name(proto.name() + '/' + branch.attribute);
        Scopes inner_scopes = scopes;
        inner_scopes.push_back(&inner);
        encode_body(branch.nodes, branch.outputs, inner_scopes);
        for (const std::string& name : names_of(branch.outputs)) inner.add_output()->set_name(name);
      }
    }
  }

  const Graph& graph_;
  std::vector<std::string> names_;
  std::unordered_map<ValueId, Scopes> homes_;
  UniqueNames value_names_;
  UniqueNames node_names_;
};

// Inside, float16 is held as float32. The model's own ends keep their type.
void cast_half_ends(Graph& graph, const onnx::GraphProto& header) {
  const auto is_half = [](const onnx::ValueInfoProto& end) {
    return end.type().tensor_type().elem_type() == kOnnxFloat16;
  };
  std::vector<Node> widening;
  for (int index = 0; index < header.input_size(); ++index) {
    if (!is_half(header.input(index))) continue;
    const ValueId inner = graph.inputs[index].value;
    graph.inputs[index].value = graph.add_value(header.input(index).name());
    NodeWriter writer(graph, widening, header.input(index).name());
    writer.add("Cast", {graph.inputs[index].value}, {{{"to", int64_t{onnx_code(DType::Float32)}}}});
    writer.finish(inner);
  }
  graph.nodes.insert(graph.nodes.begin(), widening.begin(), widening.end());
  for (int index = 0; index < header.output_size(); ++index) {
    if (!is_half(header.output(index))) continue;
    NodeWriter writer(graph, graph.nodes, header.output(index).name());
    writer.add("Cast", {graph.outputs[index]}, {{{"to", kOnnxFloat16}}});
    graph.outputs[index] = graph.add_value(header.output(index).name());
    writer.finish(graph.outputs[index]);
  }
}

}  // namespace

std::string encode_onnx(const Graph& graph, const Plan& plan) {
  require_runnable(graph);
  onnx::ModelProto model;
  if (graph.file_header.empty() || !model.ParseFromString(graph.file_header) ||
      model.graph().input_size() != std::ssize(graph.inputs) ||
      model.graph().output_size() != std::ssize(graph.outputs)) {
    refuse("only a graph as it was read from an ONNX file can be exported");
  }
  onnx::OperatorSetIdProto& opset = *model.mutable_opset_import(0);
  Graph standard =
      in_standard_form(with_plan_as_nodes(graph, plan), static_cast<int>(opset.version()));
  cast_half_ends(standard, model.graph());
  GraphEncoder(standard).encode(*model.mutable_graph());
  if (model.graph().name().empty()) model.mutable_graph()->set_name("model");
  opset.set_version(std::max<int64_t>(opset.version(), kExportOpset));
  model.set_ir_version(std::max(model.ir_version(), kExportIrVersion));
  model.set_producer_name("assay");
  model.set_producer_version(std::string(version()));
  if (model.ByteSizeLong() > INT32_MAX) refuse("the export would be past ONNX's limit of 2 GiB");
  return model.SerializeAsString();
}

}  // namespace assay
