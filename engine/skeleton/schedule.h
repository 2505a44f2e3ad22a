#pragma once

#include <vector>

#include "assay/graph/graph.h"

namespace assay {

/// A graph's nodes in one list, branches included, so that a number says how far compiling has
/// come. An If is followed by its "then" nodes, a join, its "else" nodes and another join.
/// The graph must outlive it.
class Schedule {
 public:
  struct Entry {
    const Node* node;
    /// Set at a join, where this branch's outputs become those of the If `node`.
    const Subgraph* joined = nullptr;
    /// Of an If, where its "else" branch starts. Of a join, where the If ends.
    size_t jump = 0;
  };

  explicit Schedule(const Graph& graph);

  const std::vector<Entry>& entries() const { return entries_; }
  /// Whether the entry at `position`, a later one or the graph's caller may read the value.
  bool is_live(ValueId value, size_t position) const { return position < reads_end_[value]; }

 private:
  void add_nodes(const std::vector<Node>& nodes);
  void add(Entry entry, const std::vector<ValueId>& reads);

  std::vector<Entry> entries_;
  std::vector<size_t> reads_end_;  // By value: one past the position of its last reader.
};

}  // namespace assay
