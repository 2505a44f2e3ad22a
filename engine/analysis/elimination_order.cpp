#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/analysis/symmetric_matrix.h"

namespace assay {
namespace {

// A row with this many times the root of the side in entries goes last, and is taken to be full.
constexpr double kCrowdedRow = 10;
// Ordering may visit this many list items for each entry that the factor is allowed.
constexpr int64_t kVisitsPerEntry = 10;

// Eliminating a node joins its neighbours in a clique, which is stored as a list under that node.
class EliminationGraph {
 public:
  explicit EliminationGraph(const UpperTriangle& matrix)
      : nodes_(matrix.side()), by_degree_(matrix.side()) {
    for (int row = 0; row < matrix.side(); ++row) {
      for (int i = matrix.row_starts[row] + 1; i < matrix.row_starts[row + 1]; ++i) {
        nodes_[row].neighbours.push_back(matrix.columns[i]);
        nodes_[matrix.columns[i]].neighbours.push_back(row);
      }
    }
    for (int id = 0; id < matrix.side(); ++id) {
      nodes_[id].gone = std::ssize(nodes_[id].neighbours) > kCrowdedRow * std::sqrt(matrix.side());
      if (nodes_[id].gone) crowded_.push_back(id);
    }
    for (int id = 0; id < matrix.side(); ++id) {
      std::erase_if(nodes_[id].neighbours, [&](int other) { return nodes_[other].gone; });
      if (!nodes_[id].gone) set_degree(id, std::ssize(nodes_[id].neighbours));
    }
  }

  const std::vector<int>& crowded() const { return crowded_; }
  int64_t visits() const { return visits_; }

  // Some node must be left.
  int lowest_node() {
    while (true) {
      while (by_degree_[lowest_].empty()) ++lowest_;
      const int id = by_degree_[lowest_].back();
      by_degree_[lowest_].pop_back();
      if (!nodes_[id].gone && nodes_[id].degree == lowest_) return id;
    }
  }

  // Returns the number of its neighbours.
  int64_t eliminate(int pivot) {
    form_clique(pivot);
    const std::vector<int>& members = nodes_[pivot].neighbours;
    for (const int member : members) {
      for (const int id : nodes_[member].cliques) {
        Node& clique = nodes_[id];
        if (clique.met_by != pivot) clique.outside = std::ssize(clique.neighbours);
        clique.met_by = pivot;
        --clique.outside;
      }
    }
    for (const int member : members) update_member(member, pivot);
    return std::ssize(members);
  }

 private:
  struct Node {
    std::vector<int> neighbours;  ///< Once it is gone, its clique's members.
    std::vector<int> cliques;
    int64_t degree = 0;
    int64_t outside = 0;  ///< Members that are not in the latest clique.
    int met_by = -1;
    bool gone = false;
  };

  // Its earlier cliques are emptied into the new one.
  void form_clique(int pivot) {
    Node& node = nodes_[pivot];
    node.gone = true;
    node.met_by = pivot;
    node.cliques.push_back(pivot);
    std::vector<int> members;
    for (const int clique : std::exchange(node.cliques, {})) {
      for (const int id : std::exchange(nodes_[clique].neighbours, {})) {
        if (std::exchange(nodes_[id].met_by, pivot) != pivot) members.push_back(id);
      }
    }
    node.neighbours = std::move(members);
  }

  void update_member(int id, int pivot) {
    Node& node = nodes_[id];
    visits_ += std::ssize(node.neighbours) + std::ssize(node.cliques);
    std::erase_if(node.neighbours, [&](int other) { return nodes_[other].met_by == pivot; });
    std::erase_if(node.cliques, [&](int clique) { return nodes_[clique].outside <= 0; });
    int64_t degree = std::ssize(node.neighbours) + std::ssize(nodes_[pivot].neighbours) - 1;
    for (const int clique : node.cliques) degree += nodes_[clique].outside;
    node.cliques.push_back(pivot);
    set_degree(id, degree);
  }

  // Its entry under the old degree stays, and is skipped.
  void set_degree(int id, int64_t degree) {
    nodes_[id].degree = std::min(degree, std::ssize(nodes_) - 1);
    by_degree_[nodes_[id].degree].push_back(id);
    lowest_ = std::min(lowest_, nodes_[id].degree);
  }

  std::vector<Node> nodes_;
  std::vector<std::vector<int>> by_degree_;
  std::vector<int> crowded_;
  int64_t lowest_ = 0;
  int64_t visits_ = 0;
};

}  // namespace

std::vector<int> elimination_order(const UpperTriangle& matrix, int64_t max_entries,
                                   double max_flops, const Monitor& monitor) {
  EliminationGraph graph(matrix);
  const std::vector<int>& crowded = graph.crowded();
  std::vector<int> order;
  order.reserve(matrix.side());
  int64_t entries = 0;
  double flops = 0;
  for (int64_t left = matrix.side(); left > 0; --left) {
    monitor.check();
    const bool only_crowded = left <= std::ssize(crowded);
    order.push_back(only_crowded ? crowded[left - 1] : graph.lowest_node());
    const int64_t below =
        only_crowded ? left - 1 : graph.eliminate(order.back()) + std::ssize(crowded);
    entries += below;
    flops += static_cast<double>(below * below);
    if (entries > max_entries || flops > max_flops ||
        graph.visits() > kVisitsPerEntry * max_entries) {
      return {};
    }
  }
  return order;
}

}  // namespace assay
