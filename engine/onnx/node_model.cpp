#include "engine/onnx/node_model.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <set>

#include "engine/onnx/file_edits.h"
#include "engine/onnx/graph_proto.h"
#include "engine/onnx/store_model.h"
#include "engine/ops/element_code.h"

namespace assay {
namespace {

class PlaceholderFinder {
 public:
  explicit PlaceholderFinder(const Graph& file)
      : file_(file), nodes_(file.nodes_by_id()), facts_(file), files_(file.origin) {
    files_.parse(whole_);
  }

  std::map<NodeId, NodeModel> find() && {
    const auto is_lacked = [](const onnx::OperatorSetIdProto& opset) {
      return is_standard_domain(opset.domain()) &&
             (opset.version() < kOldestOpset || opset.version() > kNewestOpset);
    };
    if (std::ranges::none_of(whole_.opset_import(), is_lacked)) walk(whole_.graph(), {});
    return std::move(models_);
  }

 private:
  using Weights = std::map<std::string, const onnx::TensorProto*>;

  // In the order in which importing numbers the nodes.
  void walk(const onnx::GraphProto& body, Weights weights) {
    for (const onnx::TensorProto& tensor : body.initializer()) weights[tensor.name()] = &tensor;
    for (const onnx::NodeProto& proto : body.node()) {
      const Node& node = *nodes_.at(next_id_++);
      if (!node.problem.empty() && node.subgraphs.empty())
        models_.emplace(node.id, model_of(node, proto, weights));
      for (const onnx::AttributeProto& attribute : proto.attribute()) {
        if (attribute.type() == onnx::AttributeProto::GRAPH) walk(attribute.g(), weights);
      }
    }
  }

  NodeModel model_of(const Node& node, const onnx::NodeProto& proto, const Weights& weights) {
    onnx::ModelProto model;
    model.set_ir_version(std::max(whole_.ir_version(), kLastIrWithoutDefaults + 1));
    *model.mutable_opset_import() = whole_.opset_import();
    onnx::GraphProto& graph = *model.mutable_graph();
    graph.set_name("node");
    *graph.add_node() = proto;
    NodeModel made;
    std::set<ValueId> seen{kNoValue};
    for (int place = 0; place < proto.input_size(); ++place) {
      const ValueId value = node.inputs[place];
      if (!seen.insert(value).second) continue;
      const auto stored = weights.find(proto.input(place));
      if (stored != weights.end() &&
          (file_.constant(value) != nullptr || !file_.values[value].problem.empty())) {
        *graph.add_initializer() = *stored->second;
      } else {
        made.inputs.push_back({static_cast<size_t>(place), proto.input(place),
                               facts_.float_types()[value] == kOnnxFloat16});
      }
    }
    for (int place = 0; place < proto.output_size(); ++place) {
      if (proto.output(place).empty()) continue;
      graph.add_output()->set_name(proto.output(place));
      made.output_places.push_back(place);
    }
    made.untyped = store_model(model, files_, "node.onnx.data", kMaxOnnxBytes);
    return made;
  }

  const Graph& file_;
  std::map<NodeId, const Node*> nodes_;
  FileFacts facts_;
  ModelFiles files_;
  onnx::ModelProto whole_;
  NodeId next_id_ = 0;
  std::map<NodeId, NodeModel> models_;
};

}  // namespace

OnnxFiles NodeModel::typed_for(std::span<const Tensor> values) const {
  onnx::ModelProto more;
  for (size_t index = 0; index < inputs.size(); ++index) {
    onnx::ValueInfoProto& input = *more.mutable_graph()->add_input();
    input.set_name(inputs[index].name);
    const DType dtype = values[index].dtype();
    onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(inputs[index].is_half && dtype == DType::Float32 ? kOnnxFloat16
                                                                        : onnx_code(dtype));
    onnx::TensorShapeProto& shape = *type.mutable_shape();
    while (shape.dim_size() < values[index].rank()) shape.add_dim();
  }
  // Messages that follow one another are read as one.
  return {std::make_shared<const std::string>(*untyped.model + more.SerializeAsString()),
          untyped.data, untyped.data_name};
}

std::map<NodeId, NodeModel> models_of_placeholders(const Graph& file) {
  return PlaceholderFinder(file).find();
}

}  // namespace assay
