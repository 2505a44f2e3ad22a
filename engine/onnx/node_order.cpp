#include "assay/onnx/node_order.h"

#include <unordered_map>

namespace assay {

void sort_topologically(std::vector<Node>& nodes) {
  std::unordered_map<ValueId, size_t> makers;
  makers.reserve(nodes.size());
  for (size_t position = 0; position < nodes.size(); ++position) {
    for (const ValueId value : nodes[position].outputs) makers[value] = position;
  }

  // Depth first with a stack of our own, as a chain may be longer than the call stack is deep.
  enum class State { Unseen, Open, Placed };
  std::vector<State> states(nodes.size(), State::Unseen);
  std::vector<std::pair<size_t, std::vector<ValueId>>> path;
  const auto open = [&](size_t position) {
    if (states[position] == State::Open) {
      refuse("the graph has a cycle: {} depends on its own output", nodes[position].label());
    }
    if (states[position] == State::Placed) return;
    states[position] = State::Open;
    path.emplace_back(position, nodes[position].reads());
  };

  std::vector<Node> sorted;
  sorted.reserve(nodes.size());
  for (size_t root = 0; root < nodes.size(); ++root) {
    open(root);
    while (!path.empty()) {
      auto& [position, unvisited] = path.back();
      if (unvisited.empty()) {
        states[position] = State::Placed;
        sorted.push_back(std::move(nodes[position]));
        path.pop_back();
        continue;
      }
      const auto maker = makers.find(unvisited.back());
      unvisited.pop_back();
      if (maker != makers.end()) open(maker->second);
    }
  }
  nodes = std::move(sorted);
}

}  // namespace assay
