#pragma once

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <array>
#include <cmath>
#include <cstring>
#include <random>

#include "engine/ops/registry.h"

namespace assay::test {

/// Makes one change to a model, of a kind that tends to get past the importer.
class OnnxMutator {
 public:
  explicit OnnxMutator(unsigned seed) : random_(seed) {}

  void mutate(onnx::ModelProto& model) {
    if (below(30) == 0 && model.opset_import_size() > 0) {
      model.mutable_opset_import(0)->set_version(7 + below(19));
    } else {
      mutate(*model.mutable_graph());
    }
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }

  template <class List>
  auto& any_of(List& list) {
    return *std::next(list.begin(), below(static_cast<int>(list.size())));
  }

  int64_t integer() {
    static constexpr std::array<int64_t, 8> kEdges{
        INT64_MAX, INT64_MIN, INT32_MAX, INT32_MIN, INT64_MAX / 2 + 1, 1LL << 32, 1 << 16, -100};
    return below(3) == 0 ? any_of(kEdges) : below(8) - 2;
  }

  float real() {
    static constexpr std::array<float, 9> kEdges{0,     -1,  0.5F,     3,   1e-30F,
                                                 1e30F, NAN, INFINITY, 1e4F};
    return any_of(kEdges);
  }

  // Adds, drops or changes one entry.
  template <class List, class Make>
  void edit(List& list, const Make& make) {
    if (list.empty() || below(6) == 0) {
      *list.Add() = make();
    } else if (below(6) == 0) {
      list.RemoveLast();
    } else {
      any_of(list) = make();
    }
  }

  std::string value_name(onnx::GraphProto& graph) {
    const int kind = below(4);
    if (kind == 0 && graph.input_size() > 0) return any_of(graph.input()).name();
    if (kind == 1 && graph.initializer_size() > 0) return any_of(graph.initializer()).name();
    if (graph.node_size() == 0 || below(4) == 0) return {};
    const auto& outputs = any_of(graph.node()).output();
    return outputs.empty() ? std::string() : any_of(outputs);
  }

  void mutate(onnx::GraphProto& graph) {
    const int kind = below(10);
    if (kind < 3 && graph.initializer_size() > 0)
      return mutate(any_of(*graph.mutable_initializer()));
    if (kind < 5 && graph.input_size() > 0) return mutate(any_of(*graph.mutable_input()));
    if (graph.node_size() == 0 || graph.output_size() == 0) return;
    onnx::NodeProto& node = any_of(*graph.mutable_node());
    switch (below(8)) {
      case 0:
        return edit(*node.mutable_input(), [&] { return value_name(graph); });
      case 1:
        return edit(*node.mutable_output(), [&] { return std::string(below(3), 'o'); });
      case 2:
        return append_node(graph);
      case 3:
        if (node.attribute_size() > 0) node.mutable_attribute()->RemoveLast();
        return;
      case 4:
        return add_attribute(node);
      default:
        if (node.attribute_size() > 0) mutate(any_of(*node.mutable_attribute()));
    }
  }

  void append_node(onnx::GraphProto& graph) {
    onnx::NodeProto node;
    node.set_op_type(std::string(any_of(operators()).first));
    node.add_input(graph.output(0).name());
    for (int extra = below(3); extra > 0; --extra) node.add_input(value_name(graph));
    node.add_output(fmt::format("n{}", graph.node_size()));
    graph.mutable_output(0)->set_name(node.output(0));
    *graph.add_node() = std::move(node);
  }

  void add_attribute(onnx::NodeProto& node) {
    const auto entry = operators().find(node.op_type());
    if (entry == operators().end() || entry->second.attributes.empty()) return;
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(std::string(any_of(entry->second.attributes)));
    attribute.set_type(below(2) == 0 ? onnx::AttributeProto::INT : onnx::AttributeProto::INTS);
    for (int count = below(5); count >= 0; --count) attribute.add_ints(integer());
    attribute.set_i(integer());
  }

  void mutate(onnx::AttributeProto& attribute) {
    if (attribute.has_g()) return mutate(*attribute.mutable_g());
    if (attribute.has_t()) return mutate(*attribute.mutable_t());
    attribute.set_i(integer());
    attribute.set_f(real());
    edit(*attribute.mutable_ints(), [&] { return integer(); });
  }

  void mutate(onnx::ValueInfoProto& input) {
    auto& type = *input.mutable_type()->mutable_tensor_type();
    if (below(5) == 0) return type.set_elem_type(below(14));
    edit(*type.mutable_shape()->mutable_dim(), [&] {
      onnx::TensorShapeProto::Dimension dimension;
      dimension.set_dim_value(integer());
      return dimension;
    });
  }

  // Changes one element, or else the shape and with it the data's length.
  void mutate(onnx::TensorProto& tensor) {
    std::string& data = *tensor.mutable_raw_data();
    const bool wide = tensor.data_type() == onnx::TensorProto::INT64;
    const int width = wide ? sizeof(int64_t) : sizeof(float);
    if (std::ssize(data) >= width && below(3) > 0) {
      const int64_t whole = integer();
      const float fraction = real();
      const ptrdiff_t element = below(static_cast<int>(data.size()) / width);
      std::memcpy(data.data() + element * width,
                  wide ? static_cast<const void*>(&whole) : &fraction, width);
      return;
    }
    edit(*tensor.mutable_dims(), [&] { return below(5); });
    uint64_t bytes = width;
    for (const int64_t extent : tensor.dims()) bytes *= extent;
    data.resize(bytes % 8192);
  }

  std::minstd_rand random_;
};

}  // namespace assay::test
