#include "experiments/studies/graph_file.h"

#include <fmt/format.h>

#include "experiments/studies/json_fields.h"

namespace assay {
namespace {

Json ports_to_json(const std::vector<PortSummary>& ports) {
  Json list = Json::array();
  for (const PortSummary& port : ports) {
    list.push_back({{"name", port.name}, {"type", port.type}, {"nodes", port.nodes}});
  }
  return list;
}

Json node_to_json(const NodeSummary& node) {
  Json shapes = Json::array();
  for (const auto& shape : node.output_shapes) shapes.push_back(value_or_null(shape));
  Json fields{{"id", node.id},
              {"name", node.name},
              {"op", node.op},
              {"output_shapes", shapes},
              {"macs", value_or_null(node.macs)},
              {"predecessors", node.predecessors},
              {"folded", node.folded}};
  if (node.fused_into) fields["fused_into"] = *node.fused_into;
  if (node.parent) fields["parent"] = *node.parent;
  if (node.untaken) fields["untaken"] = true;
  if (!node.problem.empty()) fields["problem"] = node.problem;
  if (!node.attributes.empty()) fields["attributes"] = node.attributes;
  return fields;
}

std::vector<NodeId> read_node_ids(const Json& list, size_t node_count) {
  std::vector<NodeId> ids;
  for (const Json& id : list) ids.push_back(read_node_id(id, node_count));
  return ids;
}

std::vector<PortSummary> read_ports(const Json& list, size_t node_count) {
  std::vector<PortSummary> ports;
  for (const Json& port : list) {
    ports.push_back(
        {port.at("name"), port.at("type"), read_node_ids(port.at("nodes"), node_count)});
  }
  return ports;
}

NodeSummary read_node(const Json& fields, size_t node_count) {
  NodeSummary node;
  node.id = read_node_id(fields.at("id"), node_count);
  fields.at("name").get_to(node.name);
  fields.at("op").get_to(node.op);
  for (const Json& shape : fields.at("output_shapes")) {
    node.output_shapes.push_back(read_optional<Shape>(shape));
  }
  node.macs = read_optional<int64_t>(fields.at("macs"));
  node.predecessors = read_node_ids(fields.at("predecessors"), node_count);
  fields.at("folded").get_to(node.folded);
  if (fields.contains("fused_into"))
    node.fused_into = read_node_id(fields["fused_into"], node_count);
  if (fields.contains("parent")) node.parent = read_node_id(fields["parent"], node_count);
  node.untaken = fields.value("untaken", false);
  node.problem = fields.value("problem", "");
  node.attributes = fields.value("attributes", node.attributes);
  return node;
}

}  // namespace

NodeId read_node_id(const Json& field, size_t node_count) {
  const auto id = field.get<int64_t>();
  if (id < 0 || id >= static_cast<int64_t>(node_count)) {
    refuse("the result is damaged: there is no node {}", id);
  }
  return static_cast<NodeId>(id);
}

void write_graph_fields(const GraphSummary& graph, Json& result) {
  result["inputs"] = ports_to_json(graph.inputs);
  result["outputs"] = ports_to_json(graph.outputs);
  result["unsupported_ops"] = graph.unsupported_ops;
  result["notes"] = graph.notes;
  Json& nodes = result["nodes"] = Json::array();
  for (const NodeSummary& node : graph.nodes) nodes.push_back(node_to_json(node));
}

GraphSummary read_graph_fields(const Json& result) {
  const size_t count = result.at("nodes").size();
  GraphSummary graph{{},
                     read_ports(result.at("inputs"), count),
                     read_ports(result.at("outputs"), count),
                     result.at("unsupported_ops"),
                     result.at("notes")};
  for (const Json& fields : result.at("nodes")) {
    graph.nodes.push_back(read_node(fields, count));
    if (graph.nodes.back().id + 1 != std::ssize(graph.nodes)) {
      refuse("the result is damaged: node {} is out of place", graph.nodes.back().id);
    }
  }
  for (const NodeSummary& node : graph.nodes) {
    if ((node.fused_into && graph.nodes[*node.fused_into].fused_into) || node.parent >= node.id) {
      refuse("the result is damaged: node {} has an impossible host", node.id);
    }
  }
  return graph;
}

std::string format_output_shapes(const NodeSummary& node) {
  std::string text;
  for (const auto& shape : node.output_shapes) {
    text.append(text.empty() ? "" : " ").append(shape ? format_shape(*shape) : "?");
  }
  return text;
}

std::string remark_on(const NodeSummary& node) {
  if (!node.problem.empty()) return node.problem;
  std::vector<std::string> remarks;
  if (node.parent) remarks.push_back(fmt::format("inside {}", *node.parent));
  if (node.untaken) {
    remarks.emplace_back("not taken");
  } else if (node.fused_into) {
    remarks.push_back(fmt::format("fused into {}", *node.fused_into));
  } else if (node.folded) {
    remarks.emplace_back("folded");
  }
  return fmt::format("{}", fmt::join(remarks, ", "));
}

std::optional<double> total_macs(const GraphSummary& graph) {
  double macs = 0;
  for (const NodeSummary& node : graph.nodes) {
    if (!node.macs && !node.folded) return std::nullopt;
    macs += static_cast<double>(node.macs.value_or(0));
  }
  return macs;
}

Table to_table(const GraphSummary& graph) {
  const auto number = [](const auto& value) {
    return value ? Table::Cell(static_cast<double>(*value)) : Table::Cell();
  };
  Table table{{"id", "name", "op", "output_shapes", "macs", "fused_into", "problem"}, {}};
  for (const NodeSummary& node : graph.nodes) {
    table.rows.push_back({static_cast<double>(node.id), node.name, node.op,
                          format_output_shapes(node), number(node.macs), number(node.fused_into),
                          node.problem});
  }
  return table;
}

}  // namespace assay
