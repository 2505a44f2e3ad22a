#include "assay/skeleton/schedule.h"

namespace assay {

Schedule::Schedule(const Graph& graph) : reads_end_(graph.values.size()) {
  add_nodes(graph.nodes);
  for (const ValueId value : graph.outputs) reads_end_[value] = SIZE_MAX;
}

void Schedule::add_nodes(const std::vector<Node>& nodes) {
  for (const Node& node : nodes) {
    const size_t start = entries_.size();
    add({&node}, node.inputs);
    if (node.subgraphs.empty()) continue;
    for (const Subgraph& branch : node.subgraphs) {
      entries_[start].jump = entries_.size();
      add_nodes(branch.nodes);
      add({&node, &branch}, branch.outputs);
    }
    const size_t then_join = entries_[start].jump - 1;
    entries_[then_join].jump = entries_.back().jump = entries_.size();
  }
}

void Schedule::add(Entry entry, const std::vector<ValueId>& reads) {
  entries_.push_back(entry);
  for (const ValueId value : reads) {
    if (value != kNoValue) reads_end_[value] = entries_.size();
  }
}

}  // namespace assay
