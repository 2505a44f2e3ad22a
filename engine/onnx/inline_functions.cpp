#include "engine/onnx/inline_functions.h"

#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "assay/onnx/import.h"
#include "engine/onnx/graph_proto.h"
#include "engine/onnx/unique_names.h"

namespace assay {
namespace {

// Fields that are newer than the ONNX headers of Debian 12, and so go by their numbers.
constexpr int kNodeOverloadField = 8;
constexpr int kFunctionDefaultsField = 11;
constexpr int kFunctionOverloadField = 13;

// A small file of functions that each call the next twice would otherwise fill the memory.
constexpr size_t kMostInlinedBytes = size_t{1} << 28;

std::vector<std::string> unknown_texts(const google::protobuf::UnknownFieldSet& fields,
                                       int number) {
  std::vector<std::string> texts;
  for (int index = 0; index < fields.field_count(); ++index) {
    const google::protobuf::UnknownField& field = fields.field(index);
    if (field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      texts.push_back(field.length_delimited());
  }
  return texts;
}

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

struct TakenNames {
  UniqueNames values;
  UniqueNames nodes;
};

std::string name_of_call(const onnx::NodeProto& call) {
  if (!call.name().empty()) return call.name();
  const auto output = std::ranges::find_if_not(call.output(), &std::string::empty);
  return output == call.output().end() ? call.op_type() : *output;
}

// What one call makes of its function's names and attributes.
class FunctionCall {
 public:
  FunctionCall(const onnx::NodeProto& node, const onnx::FunctionProto& function, TakenNames& names)
      : prefix_(name_of_call(node) + '/'), names_(names) {
    if (node.input_size() > function.input_size() || node.output_size() > function.output_size())
      refuse("a call of the function \"{}\" has more inputs or outputs than that", function.name());
    for (int index = 0; index < function.input_size(); ++index)
      renamed_[function.input(index)] = index < node.input_size() ? node.input(index) : "";
    for (int index = 0; index < node.output_size(); ++index) {
      const std::string& output = node.output(index);
      if (!output.empty() && !renamed_.emplace(function.output(index), output).second)
        passed_on_.emplace_back(function.output(index), output);
    }
    for (const std::string& bytes :
         unknown_texts(function.unknown_fields(), kFunctionDefaultsField)) {
      onnx::AttributeProto attribute;
      if (!attribute.ParseFromString(bytes))
        refuse("the function \"{}\" is damaged", function.name());
      attributes_[attribute.name()] = attribute;
    }
    for (const auto& attribute : node.attribute()) attributes_[attribute.name()] = attribute;
  }

  // Returns how many bytes the call's own attributes added.
  size_t apply(NodeProtos& nodes) {
    for (onnx::NodeProto& node : nodes) apply(node);
    // An output that is also an input, or another output, has no node to make it.
    for (const auto& [formal, actual] : passed_on_) {
      onnx::NodeProto& identity = *nodes.Add();
      identity.set_op_type("Identity");
      identity.add_input(renamed_.at(formal));
      identity.add_output(actual);
    }
    return bytes_;
  }

 private:
  void rename(std::string& name) {
    if (name.empty()) return;
    const auto [entry, is_new] = renamed_.try_emplace(name);
    if (is_new) entry->second = names_.values.take(prefix_ + name);
    name = entry->second;
    add_bytes(name.size());
  }

  void add_bytes(size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > kMostInlinedBytes)
      refuse("its functions are past {} MiB once inlined", kMostInlinedBytes >> 20);
  }

  void apply(onnx::NodeProto& node) {
    if (!node.name().empty()) node.set_name(names_.nodes.take(prefix_ + node.name()));
    add_bytes(node.name().size());
    for (std::string& name : *node.mutable_input()) rename(name);
    for (std::string& name : *node.mutable_output()) rename(name);
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> resolved;
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) apply(*attribute.mutable_g());
        *resolved.Add() = std::move(attribute);
      } else if (const auto given = attributes_.find(attribute.ref_attr_name());
                 given != attributes_.end()) {
        add_bytes(given->second.ByteSizeLong());
        (*resolved.Add() = given->second).set_name(attribute.name());
      }
    }
    node.mutable_attribute()->Swap(&resolved);
  }

  void apply(onnx::GraphProto& body) {
    for (auto& initializer : *body.mutable_initializer()) rename(*initializer.mutable_name());
    for (auto* ports : {body.mutable_input(), body.mutable_output(), body.mutable_value_info()}) {
      for (auto& port : *ports) rename(*port.mutable_name());
    }
    for (onnx::NodeProto& node : *body.mutable_node()) apply(node);
  }

  std::string prefix_;
  TakenNames& names_;
  std::unordered_map<std::string, std::string> renamed_;
  std::vector<std::pair<std::string, std::string>> passed_on_;
  std::map<std::string, onnx::AttributeProto> attributes_;
  size_t bytes_ = 0;
};

class FunctionInliner {
 public:
  explicit FunctionInliner(const onnx::ModelProto& model) {
    for (const onnx::FunctionProto& function : model.functions()) {
      functions_[{function.domain(), function.name(),
                  unknown_texts(function.unknown_fields(), kFunctionOverloadField)}] = &function;
    }
    reserve_names(model.graph());
  }

  void expand(NodeProtos& nodes, int depth) {
    NodeProtos expanded;
    expand_into(nodes, depth, expanded);
    nodes.Swap(&expanded);
  }

 private:
  void reserve_names(const onnx::GraphProto& body) {
    for (const auto& input : body.input()) names_.values.reserve(input.name());
    for (const auto& initializer : body.initializer()) names_.values.reserve(initializer.name());
    for (const onnx::NodeProto& node : body.node()) {
      names_.nodes.reserve(node.name());
      for (const std::string& output : node.output()) names_.values.reserve(output);
      for (const auto& attribute : node.attribute()) reserve_names(attribute.g());
    }
  }

  void expand_into(NodeProtos& nodes, int depth, NodeProtos& expanded) {
    if (depth > kMaxGraphNesting)
      refuse("functions and graphs are nested more than {} deep, or a function calls itself",
             kMaxGraphNesting);
    for (onnx::NodeProto& node : nodes) {
      if (++node_count_ > kMaxNodes) refuse("the model is past the limit of {} nodes", kMaxNodes);
      const auto called =
          functions_.find({node.domain(), node.op_type(),
                           unknown_texts(node.unknown_fields(), kNodeOverloadField)});
      if (called == functions_.end()) {
        for (auto& attribute : *node.mutable_attribute()) {
          if (attribute.has_g()) expand(*attribute.mutable_g()->mutable_node(), depth + 1);
        }
        *expanded.Add() = std::move(node);
        continue;
      }
      NodeProtos body = called->second->node();
      bytes_ +=
          called->second->ByteSizeLong() + FunctionCall(node, *called->second, names_).apply(body);
      if (bytes_ > kMostInlinedBytes)
        refuse("its functions are past {} MiB once inlined", kMostInlinedBytes >> 20);
      expand_into(body, depth + 1, expanded);
    }
  }

  // By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::vector<std::string>>,
           const onnx::FunctionProto*>
      functions_;
  TakenNames names_;
  int64_t node_count_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

void inline_functions(onnx::ModelProto& model) {
  if (model.functions().empty()) return;
  FunctionInliner(model).expand(*model.mutable_graph()->mutable_node(), 0);
  const auto domain_of = [](const onnx::OperatorSetIdProto& opset) {
    return is_standard_domain(opset.domain()) ? std::string() : opset.domain();
  };
  std::set<std::string> imported;
  for (const auto& opset : model.opset_import()) imported.insert(domain_of(opset));
  for (const onnx::FunctionProto& function : model.functions()) {
    for (const auto& opset : function.opset_import()) {
      if (imported.insert(domain_of(opset)).second) *model.add_opset_import() = opset;
    }
  }
  model.clear_functions();
}

}  // namespace assay
