#include "assay/onnx/export.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <utility>

#include "assay/onnx/import.h"
#include "engine/formats/file.h"
#include "engine/onnx/dialects/dialect.h"
#include "engine/onnx/file_edits.h"
#include "engine/onnx/graph_proto.h"
#include "engine/onnx/store_model.h"
#include "engine/ops/registry.h"
#include "engine/rewrites/node_writer.h"

namespace assay {
namespace {

// For opsets that an export may be raised to, the first IR version that may hold them.
constexpr auto kIrVersions = std::to_array<std::pair<int, int64_t>>({{10, 5}, {13, 7}, {21, 10}});
constexpr std::string_view kTagStart = "assay_node_";

// The value as these nodes can give it to the graph around them, or kNoValue if they do not make
// it.
ValueId bring_out(Graph& graph, std::vector<Node>& nodes, ValueId value) {
  for (Node& node : nodes) {
    if (std::ranges::count(node.outputs, value) > 0) return value;
    if (node.is_loop()) continue;
    for (Subgraph& maker : node.subgraphs) {
      const ValueId inner = bring_out(graph, maker.nodes, value);
      if (inner == kNoValue) continue;
      for (Subgraph& branch : node.subgraphs) {
        NodeWriter writer(graph, branch.nodes, node);
        // Both branches must give one type.
        branch.outputs.push_back(
            writer.add("Cast", {&branch == &maker ? inner : writer.constant("none", Tensor())},
                       {{{"to", int64_t{onnx::TensorProto::FLOAT}}}}));
      }
      return node.outputs.emplace_back(graph.add_value(node.name + "/watched"));
    }
  }
  return kNoValue;
}

void watch(Graph& graph, ValueId value) {
  const ValueId visible = bring_out(graph, graph.nodes, value);
  NodeWriter writer(graph, graph.nodes, {.name = "watched"});
  // A weight may belong to a branch.
  if (const Tensor* known = graph.constant(value)) value = writer.constant("constant", *known);
  graph.outputs.push_back(writer.add("Identity", {visible == kNoValue ? value : visible}));
}

std::string tag_of(const Node& node) {
  const bool converts = !node.is_from_file && node.op.ends_with("uantizeLinear");
  return fmt::format("{}{}{}_", kTagStart, node.id, converts ? 'c' : 'n');
}

// Runtimes name some fused nodes after a value, so each value gets the name of its maker.
void tag_values(onnx::GraphProto& body, std::unordered_map<std::string, std::string>& names) {
  const auto rename = [&](std::string& name) {
    if (const auto entry = names.find(name); entry != names.end()) name = entry->second;
  };
  for (const auto& initializer : body.initializer()) names.erase(initializer.name());
  for (onnx::NodeProto& node : *body.mutable_node()) {
    for (std::string& input : *node.mutable_input()) rename(input);
    for (auto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) tag_values(*attribute.mutable_g(), names);
    }
    for (int index = 0; index < node.output_size(); ++index) {
      if (node.output(index).empty()) continue;
      names[node.output(index)] = fmt::format("{}_output{}", node.name(), index);
      rename(*node.mutable_output(index));
    }
  }
  for (auto& output : *body.mutable_output()) rename(*output.mutable_name());
  for (auto& info : *body.mutable_value_info()) rename(*info.mutable_name());
}

// Removes the initializers of those inputs that `graph` was imported as being given.
void drop_given_defaults(onnx::ModelProto& model, const Graph& graph) {
  const std::set<std::string> given = input_names(graph);
  const auto is_given = [&](const onnx::TensorProto& one) { return given.contains(one.name()); };
  auto& initializers = *model.mutable_graph()->mutable_initializer();
  initializers.erase(std::remove_if(initializers.begin(), initializers.end(), is_given),
                     initializers.end());
}

void edit(onnx::ModelProto& model, const Graph& graph, const Plan& plan,
          const ExportOptions& options) {
  Graph edited = graph;
  FileFacts facts(graph);
  const int needed = std::max(write_plan_nodes(edited, facts, plan), options.least_opset);
  for (const ValueId value : options.watched) watch(edited, value);
  int opset = 0;
  for (auto& imported : *model.mutable_opset_import()) {
    if (!is_standard_domain(imported.domain())) continue;
    const auto stated = static_cast<int>(imported.version());
    const int raised = stated < needed ? std::max(needed, kLeastRaisedOpset) : stated;
    if (opset == 0) raise_opset(edited, facts, stated, raised);
    imported.set_version(opset = raised);
  }
  edit_model(model, graph, std::move(edited), options.is_tagged ? tag_of : nullptr);
  model.set_ir_version(std::max<int64_t>(model.ir_version(), kLastIrWithoutDefaults + 1));
  for (const auto& [first_opset, ir_version] : kIrVersions) {
    if (opset >= first_opset) model.set_ir_version(std::max(model.ir_version(), ir_version));
  }
  std::unordered_map<std::string, std::string> names;
  if (options.is_tagged) tag_values(*model.mutable_graph(), names);
}

}  // namespace

OnnxFiles encode_onnx_files(const Graph& graph, const Plan& plan, const ExportOptions& options) {
  require_runnable(graph);
  if (!plan.model_hash.empty() && plan.model_hash != graph.hash)
    refuse("the plan was made for another model");
  const GraphOrigin& origin = graph.origin;
  if (origin.hash.empty()) refuse("only a graph that was read from an ONNX file can be exported");
  const bool is_edited = quantizes_any(plan) || !options.watched.empty() || options.is_tagged ||
                         options.least_opset > 0;
  const bool drops_defaults =
      (options.drops_given_defaults || (is_edited && dialect_of(plan.runtime).freezes_defaults)) &&
      std::ranges::any_of(graph.inputs, [&](const GraphInput& input) {
        return graph.values[input.value].is_default;
      });
  const auto in_origin = [&](const auto& action) {
    return origin.path.empty() ? action() : located_at(origin.path.string(), action);
  };
  ModelFiles files = in_origin([&] { return ModelFiles(origin); });
  // The hashes differ if other files were read too.
  if (!is_edited && !drops_defaults && graph.hash == origin.hash)
    return {std::make_shared<const std::string>(in_origin([&] { return files.read_model(); }))};
  onnx::ModelProto model;
  in_origin([&] { files.parse(model); });
  if (is_edited) edit(model, graph, plan, options);
  if (drops_defaults) drop_given_defaults(model, graph);
  return in_origin(
      [&] { return store_model(model, files, options.data_name, options.most_model_bytes); });
}

std::string encode_onnx(const Graph& graph, const Plan& plan, const ExportOptions& options) {
  const OnnxFiles files = encode_onnx_files(graph, plan, options);
  if (files.data) refuse("the export is too large for one file: use encode_onnx_files()");
  return *files.model;
}

void write_onnx_files(const OnnxFiles& files, const std::filesystem::path& path) {
  std::vector<FileContents> contents;
  if (files.data) contents.push_back({path.parent_path() / files.data_name, *files.data});
  contents.push_back({path, *files.model});
  write_files(contents);
}

std::optional<NodeTag> read_tag(std::string_view name) {
  const size_t start = name.find(kTagStart);
  if (start == std::string_view::npos) return std::nullopt;
  NodeTag tag;
  const char* last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + start + kTagStart.size(), last, tag.node);
  if (error != std::errc() || end == last) return std::nullopt;
  tag.converts = *end == 'c';
  return tag;
}

}  // namespace assay
