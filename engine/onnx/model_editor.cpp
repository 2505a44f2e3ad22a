#include <onnx/onnx_pb.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "engine/formats/file.h"
#include "engine/onnx/file_edits.h"
#include "engine/onnx/graph_proto.h"
#include "engine/onnx/tensor_proto.h"
#include "engine/onnx/unique_names.h"

namespace assay {
namespace {

std::vector<bool> values_read_in(const Graph& graph) {
  std::vector<bool> read(graph.values.size());
  const auto mark = [&](const std::vector<ValueId>& values) {
    for (const ValueId value : values) {
      if (value != kNoValue) read[value] = true;
    }
  };
  mark(graph.outputs);
  for_each_node(graph.nodes, [&](const Node& node) {
    mark(node.inputs);
    for (const Subgraph& branch : node.subgraphs) mark(branch.outputs);
  });
  return read;
}

void drop_unneeded(std::vector<Node>& nodes, std::vector<bool>& needed) {
  const auto is_needed = [&](ValueId value) { return value != kNoValue && needed[value]; };
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, is_needed)) {
      node->outputs.clear();
      continue;
    }
    for (Subgraph& branch : node->subgraphs) {
      for (const ValueId value : branch.outputs) needed[value] = true;
      drop_unneeded(branch.nodes, needed);
    }
    for (const ValueId value : node->inputs) {
      if (value != kNoValue) needed[value] = true;
    }
  }
  std::erase_if(nodes, [](const Node& node) { return node.outputs.empty(); });
}

// What nothing read in the file is not this edit's to drop.
void drop_replaced(Graph& edited, const Graph& file) {
  const std::vector<bool> read = values_read_in(file);
  std::vector<bool> needed(edited.values.size());
  for (const ValueId value : edited.outputs) needed[value] = true;
  for_each_node(file.nodes, [&](const Node& node) {
    const auto is_read = [&](ValueId value) { return value != kNoValue && read[value]; };
    if (std::ranges::any_of(node.outputs, is_read)) return;
    for (const ValueId value : node.outputs) {
      if (value != kNoValue) needed[value] = true;
    }
  });
  drop_unneeded(edited.nodes, needed);
}

template <class Messages, class Unwanted>
void erase_messages(Messages& messages, const Unwanted& is_unwanted) {
  messages.erase(std::remove_if(messages.begin(), messages.end(), is_unwanted), messages.end());
}

class ModelEditor {
 public:
  ModelEditor(const Graph& file, const Graph& edited, std::string (*name_of)(const Node&))
      : file_(file),
        edited_(edited),
        file_nodes_(file.nodes_by_id()),
        name_of_(name_of),
        names_(edited.values.size()) {
    for (size_t value = 0; value < file.values.size(); ++value) {
      if (is_made_by_import(static_cast<ValueId>(value))) continue;
      value_names_.reserve(names_[value] = file.values[value].name);
    }
    for_each_node(edited.nodes, [&](const Node& node) {
      if (node.is_from_file) node_names_.reserve(node.name);
    });
  }

  void edit(onnx::ModelProto& model) {
    onnx::GraphProto& main = *model.mutable_graph();
    if (model.ir_version() <= kLastIrWithoutDefaults) {
      std::unordered_set<std::string> weights;
      for (const auto& initializer : main.initializer()) weights.insert(initializer.name());
      erase_messages(*main.mutable_input(),
                     [&](const auto& input) { return weights.contains(input.name()); });
    }
    list_nodes(main);
    edit_body(edited_.nodes, edited_.outputs, {&main});
    for (const onnx::OperatorSetIdProto& imported : model.opset_import())
      domains_.erase(imported.domain());
    for (const std::string& domain : domains_) {
      onnx::OperatorSetIdProto& imported = *model.add_opset_import();
      imported.set_domain(domain);
      imported.set_version(1);
    }
    for (const auto& [value, scopes] : homes_) {
      onnx::TensorProto& initializer = *scopes.back()->add_initializer();
      initializer.set_name(names_[value]);
      encode_tensor(*edited_.constant(value), initializer, edited_.values[value].stated_element);
    }
  }

 private:
  /// From the main graph inwards.
  using Scopes = std::vector<onnx::GraphProto*>;

  // As from an old operator's attribute.
  bool is_made_by_import(ValueId value) const {
    return file_.constant(value) != nullptr && file_.values[value].stated_element == 0;
  }

  bool is_new_constant(ValueId value) const {
    return edited_.constant(value) != nullptr &&
           (value >= std::ssize(file_.values) || is_made_by_import(value));
  }

  // In the order in which importing numbers them.
  void list_nodes(onnx::GraphProto& body) {
    for (onnx::NodeProto& node : *body.mutable_node()) {
      protos_.push_back(&node);
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.type() == onnx::AttributeProto::GRAPH) list_nodes(*attribute.mutable_g());
      }
    }
  }

  // A new constant goes in the innermost body that holds all its readers, since a runtime hands
  // each outer value to a branch on every run.
  std::string name_for(ValueId value, const Scopes& scopes) {
    if (value == kNoValue) return {};
    if (is_new_constant(value)) {
      const Tensor packed = edited_.constant(value)->contiguous();
      const std::string key =
          fmt::format("{} {} {}", edited_.values[value].stated_element,
                      format_layout(packed.layout()), content_hash(packed.bytes()));
      value = constants_.try_emplace(key, value).first->second;
      Scopes& home = homes_.try_emplace(value, scopes).first->second;
      home.erase(std::ranges::mismatch(home, scopes).in1, home.end());
    }
    if (names_[value].empty()) names_[value] = value_names_.take(edited_.values[value].name);
    return names_[value];
  }

  void write_new_node(const Node& node, onnx::NodeProto& proto, const Scopes& scopes) {
    // The node that stands for one of the file's keeps what is written on that.
    if (const auto original = file_nodes_.find(node.id);
        original != file_nodes_.end() && original->second->name == node.name) {
      proto = *protos_.at(node.id);
      proto.clear_input();
      proto.clear_output();
      proto.clear_attribute();
    }
    proto.set_name(node_names_.take(node.name));
    // The last dot ends any domain.
    const size_t dot = node.op.rfind('.');
    proto.set_op_type(node.op.substr(dot + 1));
    if (dot != std::string::npos) proto.set_domain(*domains_.insert(node.op.substr(0, dot)).first);
    for (const ValueId value : node.inputs) proto.add_input(name_for(value, scopes));
    for (const ValueId value : node.outputs) proto.add_output(name_for(value, scopes));
    for (auto* names : {proto.mutable_input(), proto.mutable_output()}) {
      while (!names->empty() && names->rbegin()->empty()) names->RemoveLast();
    }
    for (const auto& [name, value] : node.attributes.entries) {
      onnx::AttributeProto& attribute = *proto.add_attribute();
      attribute.set_name(name);
      encode_attribute(value, attribute);
    }
  }

  void keep_node(const Node& node, onnx::NodeProto& proto, const Scopes& scopes) {
    proto.Swap(protos_.at(node.id));
    const Node& original = *file_nodes_.at(node.id);
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      if (node.inputs[index] == original.inputs[index]) continue;
      proto.set_input(static_cast<int>(index), name_for(node.inputs[index], scopes));
    }
    proto.clear_output();
    for (const ValueId value : node.outputs) proto.add_output(name_for(value, scopes));
    for (const Subgraph& branch : node.subgraphs) {
      Scopes inner = scopes;
      inner.push_back(std::ranges::find(*proto.mutable_attribute(), branch.attribute,
                                        &onnx::AttributeProto::name)
                          ->mutable_g());
      edit_body(branch.nodes, branch.outputs, inner);
    }
  }

  void edit_body(const std::vector<Node>& nodes, const std::vector<ValueId>& outputs,
                 const Scopes& scopes) {
    onnx::GraphProto& body = *scopes.back();
    const std::unordered_set<std::string> mentioned_before = mentions(body);
    google::protobuf::RepeatedPtrField<onnx::NodeProto> written;
    for (const Node& node : nodes) {
      onnx::NodeProto& proto = *written.Add();
      if (node.is_from_file) {
        keep_node(node, proto, scopes);
      } else {
        write_new_node(node, proto, scopes);
      }
      if (name_of_ != nullptr) proto.set_name(node_names_.take(name_of_(node)));
    }
    body.mutable_node()->Swap(&written);
    for (size_t index = body.output_size(); index < outputs.size(); ++index) {
      body.add_output()->set_name(name_for(outputs[index], scopes));
    }
    const std::unordered_set<std::string> mentioned = mentions(body);
    const auto is_dropped = [&](const auto& message) {
      return mentioned_before.contains(message.name()) && !mentioned.contains(message.name());
    };
    // An input with no initializer stays, since callers go on giving it.
    std::unordered_set<std::string> dropped_weights;
    for (const auto& initializer : body.initializer()) {
      if (is_dropped(initializer)) dropped_weights.insert(initializer.name());
    }
    erase_messages(*body.mutable_input(),
                   [&](const auto& input) { return dropped_weights.contains(input.name()); });
    erase_messages(*body.mutable_initializer(), is_dropped);
    erase_messages(*body.mutable_value_info(), is_dropped);
  }

  // The values that a body's nodes read or make, in its branches too.
  static std::unordered_set<std::string> mentions(const onnx::GraphProto& body) {
    std::unordered_set<std::string> names;
    for (const auto& output : body.output()) names.insert(output.name());
    for (const onnx::NodeProto& node : body.node()) {
      names.insert(node.input().begin(), node.input().end());
      names.insert(node.output().begin(), node.output().end());
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) names.merge(mentions(attribute.g()));
      }
    }
    return names;
  }

  const Graph& file_;
  const Graph& edited_;
  std::map<NodeId, const Node*> file_nodes_;
  std::string (*name_of_)(const Node&);
  std::vector<onnx::NodeProto*> protos_;  // By NodeId.
  std::vector<std::string> names_;        // By ValueId.
  UniqueNames value_names_;
  UniqueNames node_names_;
  std::unordered_map<std::string, ValueId> constants_;  // By content.
  std::map<ValueId, Scopes> homes_;
  std::set<std::string> domains_;  // Of new nodes.
};

}  // namespace

void edit_model(onnx::ModelProto& model, const Graph& file, Graph edited,
                std::string (*name_of)(const Node&)) {
  drop_replaced(edited, file);
  ModelEditor(file, edited, name_of).edit(model);
}

}  // namespace assay
