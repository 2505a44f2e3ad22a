// How importing, summarising and compiling grow with a model's nodes, for graphs of several forms.
// Usage: assay-bench-large_graphs [NODES [FORM]], which compares NODES with ten times as many.

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <functional>
#include <string>
#include <vector>

#include "assay/onnx/import.h"
#include "assay/skeleton/skeleton.h"
#include "engine/skeleton/input_layouts.h"

namespace assay {
namespace {

constexpr int64_t kChannels = 8;
constexpr int kRepetitions = 3;

using Names = std::vector<std::string>;

// Adds nodes and weights to a graph, and names their outputs.
class GraphWriter {
 public:
  GraphWriter(onnx::GraphProto& graph, int& names) : graph_(graph), names_(names) {}

  std::string node(const char* op, const Names& inputs) {
    onnx::NodeProto& node = *graph_.add_node();
    node.set_op_type(op);
    for (const std::string& name : inputs) node.add_input(name);
    node.add_output(std::to_string(++names_));
    return node.output(0);
  }

  std::string node(const char* op, const Names& inputs, const char* attribute, int64_t value) {
    std::string output = node(op, inputs);
    add_attribute(attribute, onnx::AttributeProto::INT).set_i(value);
    return output;
  }

  std::string convolve(const std::string& input, int64_t filters = kChannels) {
    onnx::TensorProto& weights = *graph_.add_initializer();
    weights.set_name(std::to_string(++names_));
    weights.set_data_type(onnx::TensorProto::FLOAT);
    for (const int64_t extent : {filters, kChannels, int64_t{1}, int64_t{1}})
      weights.add_dims(extent);
    weights.mutable_float_data()->Resize(static_cast<int>(filters * kChannels), 1.0F / kChannels);
    return node("Conv", {input, weights.name()});
  }

  // An If with two nodes in each branch.
  std::string branch(const std::string& condition, const std::string& input) {
    std::string output = node("If", {condition});
    for (const char* side : {"then_branch", "else_branch"}) {
      GraphWriter inner(*add_attribute(side, onnx::AttributeProto::GRAPH).mutable_g(), names_);
      inner.output(inner.node("Relu", {inner.convolve(input)}));
    }
    return output;
  }

  void output(const std::string& name) { graph_.add_output()->set_name(name); }

 private:
  onnx::AttributeProto& add_attribute(const char* name, onnx::AttributeProto::AttributeType type) {
    onnx::AttributeProto& attribute = *graph_.mutable_node()->rbegin()->add_attribute();
    attribute.set_name(name);
    attribute.set_type(type);
    return attribute;
  }

  onnx::GraphProto& graph_;
  int& names_;
};

struct Form {
  const char* name;
  std::function<void(GraphWriter&, int nodes)> write;
};

using Block = std::function<std::string(GraphWriter&, const std::string& input)>;

Form in_series(const char* name, int block_nodes, const Block& block) {
  return {name, [=](GraphWriter& graph, int nodes) {
            std::string last = "x";
            for (int made = 0; made < nodes; made += block_nodes) last = block(graph, last);
            graph.output(last);
          }};
}

// Layers of three widths that all read the input, and are all live until `gather` has them.
Form in_parallel(const char* name, const std::function<void(GraphWriter&, const Names&)>& gather) {
  return {name, [=](GraphWriter& graph, int nodes) {
            Names arms(nodes / 2);
            for (size_t arm = 0; arm < arms.size(); ++arm) {
              arms[arm] =
                  graph.node("Softmax", {graph.convolve("x", arm % 3 == 0 ? 1 : kChannels)});
            }
            gather(graph, arms);
          }};
}

std::vector<Form> all_forms() {
  using Writer = GraphWriter;
  using Name = const std::string&;
  return {
      in_series("pointwise", 2,
                [](Writer& g, Name x) { return g.node("Tanh", {g.node("Neg", {x})}); }),
      in_series("weights", 2, [](Writer& g, Name x) { return g.node("Relu", {g.convolve(x)}); }),
      in_series(
          "ladder", 3,
          [](Writer& g, Name x) { return g.node("Relu", {g.node("Add", {x, g.convolve(x)})}); }),
      in_series("shapes", 2,
                [](Writer& g, Name x) { return g.node("Reshape", {x, g.node("Shape", {x})}); }),
      in_series("branches", 5, [](Writer& g, Name x) { return g.branch("flag", x); }),
      in_series("stages", 6,
                [](Writer& g, Name x) { return g.branch(g.node("Equal", {"flag", "flag"}), x); }),
      in_parallel("fan-sum", [](Writer& g, const Names& arms) { g.output(g.node("Sum", arms)); }),
      in_parallel(
          "fan-concat",
          [](Writer& g, const Names& arms) { g.output(g.node("Concat", arms, "axis", 1)); }),
      // Freeing every other arm leaves gaps that are all too small for what comes next.
      in_parallel("fan-gaps",
                  [](Writer& g, const Names& arms) {
                    Names narrow;
                    Names wide;
                    for (size_t arm = 0; arm < arms.size(); ++arm)
                      (arm % 3 == 0 ? narrow : wide).push_back(arms[arm]);
                    g.output(g.node("Concat", narrow, "axis", 1));
                    for (size_t arm = 0; arm < wide.size(); arm += 8)
                      wide[arm] = g.node("Softmax", {wide[arm]});
                    g.output(g.node("Concat", wide, "axis", 1));
                  }),
      in_parallel("fan-outputs", [](Writer& g, const Names& arms) {
        for (Name arm : arms) g.output(arm);
      })};
}

std::string model_bytes(const Form& form, int nodes) {
  onnx::ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(17);
  for (const auto& [name, type] :
       {std::pair("x", onnx::TensorProto::FLOAT), {"flag", onnx::TensorProto::BOOL}}) {
    onnx::ValueInfoProto& input = *model.mutable_graph()->add_input();
    input.set_name(name);
    input.mutable_type()->mutable_tensor_type()->set_elem_type(type);
  }
  int names = 0;
  GraphWriter writer(*model.mutable_graph(), names);
  form.write(writer, nodes);
  return model.SerializeAsString();
}

struct Costs {
  double import_ms = INFINITY;
  double summary_ms = INFINITY;
  double compile_ms = INFINITY;  // With the first run, which compiles any later stages.
};

// The least processor time of a few repetitions, which other work on the machine disturbs least.
Costs measure(const std::string& bytes) {
  const std::vector inputs{Tensor::from_scalar(1.0F, {1, kChannels, 2, 2}),
                           Tensor::from_scalar(true)};
  const std::vector<Layout> layouts = layouts_of(inputs);
  Costs costs;
  for (int repetition = 0; repetition < kRepetitions; ++repetition) {
    std::clock_t start = std::clock();
    const auto lap = [&](double& least_ms) {
      const std::clock_t now = std::clock();
      least_ms = std::min(least_ms, 1e3 * static_cast<double>(now - start) / CLOCKS_PER_SEC);
      start = now;
    };
    Graph graph = decode_onnx(bytes);
    lap(costs.import_ms);
    summarize(graph, {{layouts.begin(), layouts.end()}, {}});
    lap(costs.summary_ms);
    const Skeleton skeleton(std::move(graph), layouts, {{best_isa(), 1}});
    skeleton.run(inputs);
    lap(costs.compile_ms);
  }
  return costs;
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) try {
  using namespace assay;
  const int nodes = argc > 1 ? std::stoi(argv[1]) : 10'000;
  fmt::print("Milliseconds for {} nodes, and how many times that for {}. {}\n", nodes, 10 * nodes,
             cpu_name());
  fmt::print("{:12}{:>16}{:>16}{:>16}{:>18}\n", "form", "import", "summarise", "compile",
             "import + compile");
  for (const Form& form : all_forms()) {
    if (argc > 2 && std::string(argv[2]) != form.name) continue;
    const Costs few = measure(model_bytes(form, nodes));
    const Costs many = measure(model_bytes(form, 10 * nodes));
    const auto cell = [](double small, double large) {
      return fmt::format("{:.0f} {:5.1f}x", small, large / small);
    };
    fmt::print("{:12}{:>16}{:>16}{:>16}{:>18}\n", form.name, cell(few.import_ms, many.import_ms),
               cell(few.summary_ms, many.summary_ms), cell(few.compile_ms, many.compile_ms),
               cell(few.import_ms + few.compile_ms, many.import_ms + many.compile_ms));
    std::fflush(stdout);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
