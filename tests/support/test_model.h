#pragma once

#include <memory>
#include <string>
#include <vector>

#include "assay/graph/graph.h"

namespace onnx {
class ModelProto;
}

namespace assay::test {

/// Writes a small ONNX model. Nothing is checked, so it can write broken ones too.
class TestModel {
 public:
  using Names = std::vector<std::string>;

  explicit TestModel(int opset = 17);

  /// A float32 input. An extent of -1 is symbolic.
  TestModel& input(const std::string& name, const Shape& shape);
  TestModel& weight(const std::string& name, const Tensor& value);
  /// An unnamed node, which Assay calls after its output.
  TestModel& node(const std::string& op, const Names& inputs, const std::string& output,
                  const std::map<std::string, Attribute>& attributes = {});
  /// An If whose branches are the graphs of two other models, which have no inputs.
  TestModel& branch(const std::string& condition, const Names& outputs, const TestModel& then_side,
                    const TestModel& else_side);
  TestModel& output(const std::string& name);

  onnx::ModelProto& proto() { return *proto_; }
  std::string bytes() const;
  Graph graph() const;

 private:
  std::shared_ptr<onnx::ModelProto> proto_;
};

/// The first output of a graph, compiled for these inputs and run once.
Tensor run_once(const Graph& graph, const std::vector<Tensor>& inputs);

/// A file of the bundled example.
std::string example_file(const std::string& name);

}  // namespace assay::test
