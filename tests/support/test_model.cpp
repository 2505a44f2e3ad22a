#include "tests/support/test_model.h"

#include <onnx/onnx_pb.h>

#include "assay/onnx/import.h"
#include "assay/skeleton/skeleton.h"
#include "engine/onnx/tensor_proto.h"

namespace assay::test {

TestModel::TestModel(int opset) : proto_(std::make_shared<onnx::ModelProto>()) {
  proto_->set_ir_version(8);
  proto_->add_opset_import()->set_version(opset);
}

TestModel& TestModel::input(const std::string& name, const Shape& shape) {
  onnx::ValueInfoProto& info = *proto_->mutable_graph()->add_input();
  info.set_name(name);
  auto& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  auto& dimensions = *type.mutable_shape();
  for (const int64_t extent : shape) {
    auto& dimension = *dimensions.add_dim();
    extent < 0 ? dimension.set_dim_param("open") : dimension.set_dim_value(extent);
  }
  return *this;
}

TestModel& TestModel::weight(const std::string& name, const Tensor& value) {
  onnx::TensorProto& initializer = *proto_->mutable_graph()->add_initializer();
  initializer.set_name(name);
  encode_tensor(value, initializer);
  return *this;
}

TestModel& TestModel::node(const std::string& op, const Names& inputs, const std::string& output,
                           const std::map<std::string, Attribute>& attributes) {
  onnx::NodeProto& node = *proto_->mutable_graph()->add_node();
  node.set_op_type(op);
  for (const std::string& name : inputs) node.add_input(name);
  node.add_output(output);
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    encode_attribute(value, attribute);
  }
  return *this;
}

TestModel& TestModel::branch(const std::string& condition, const Names& outputs,
                             const TestModel& then_side, const TestModel& else_side) {
  onnx::NodeProto& node = *proto_->mutable_graph()->add_node();
  node.set_op_type("If");
  node.add_input(condition);
  for (const std::string& name : outputs) node.add_output(name);
  for (const TestModel* side : {&then_side, &else_side}) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(node.attribute_size() == 1 ? "then_branch" : "else_branch");
    attribute.set_type(onnx::AttributeProto::GRAPH);
    *attribute.mutable_g() = side->proto_->graph();
  }
  return *this;
}

TestModel& TestModel::output(const std::string& name) {
  proto_->mutable_graph()->add_output()->set_name(name);
  return *this;
}

std::string TestModel::bytes() const { return proto_->SerializeAsString(); }

Graph TestModel::graph() const { return decode_onnx(bytes()); }

Tensor run_once(const Graph& graph, const std::vector<Tensor>& inputs) {
  return Skeleton(graph, layouts_of(inputs)).run(inputs).front();
}

std::string example_file(const std::string& name) {
  return ASSAY_SOURCE_DIR "/datasets/fashion_cnn/" + name;
}

}  // namespace assay::test
