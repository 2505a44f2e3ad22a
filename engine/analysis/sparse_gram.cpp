// The parts of inverse_factor() that need no Eigen: forming AᵀA, and ordering its rows.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <utility>

#include "assay/core/parallel.h"
#include "engine/analysis/inverse_factor.h"

namespace assay {
namespace {

// A sum this far below its terms is taken for the rounding error of orthogonal columns.
constexpr double kCancelled = 1e-10;
constexpr int64_t kGramRowsInTask = 64;
// Each holds a sum for every column.
constexpr int kMostGramWorkers = 4;

struct GramPart {
  UpperTriangle rows;
  double neglected_squares = 0;
};

class GramRows {
 public:
  GramRows(const SparseMatrix& matrix, const SparseMatrix& transpose)
      : matrix_(matrix),
        transpose_(transpose),
        sums_(matrix.columns()),
        touched_(matrix.columns() + 1) {}

  void append(int row, GramPart& part) {
    kept_.assign(1, row);
    for (const int column : std::span(touched_).first(accumulate(row))) {
      if (column == row) continue;
      Sum& sum = sums_[column];
      if (std::abs(sum.value) > kCancelled * sum.magnitude) {
        kept_.push_back(column);
      } else {
        part.neglected_squares += sum.value * sum.value;
        sum = {};
      }
    }
    std::ranges::sort(kept_);
    for (const int column : kept_) part.rows.append(column, std::exchange(sums_[column], {}).value);
    part.rows.end_row();
  }

 private:
  struct Sum {
    double value = 0;
    double magnitude = 0;  ///< Above zero once it is touched.
  };

  // Returns how many columns it touched.
  size_t accumulate(int row) {
    const int64_t* starts = matrix_.row_starts().data();
    const int32_t* columns = matrix_.column_indices().data();
    const double* values = matrix_.values().data();
    size_t touched = 0;
    for (int64_t k = transpose_.row_starts()[row]; k < transpose_.row_starts()[row + 1]; ++k) {
      const int shared = transpose_.column_indices()[k];
      const double factor = transpose_.values()[k];
      for (int64_t i = starts[shared + 1] - 1; i >= starts[shared] && columns[i] >= row; --i) {
        Sum& sum = sums_[columns[i]];
        touched_[touched] = columns[i];
        touched += sum.magnitude == 0 ? 1 : 0;
        sum.value += factor * values[i];
        sum.magnitude += std::abs(factor * values[i]) + std::numeric_limits<double>::min();
      }
    }
    return touched;
  }

  const SparseMatrix& matrix_;
  const SparseMatrix& transpose_;
  std::vector<Sum> sums_;
  std::vector<int> touched_;
  std::vector<int> kept_;
};

double gram_flops(const SparseMatrix& matrix) {
  double flops = 0;
  for (int64_t row = 0; row < matrix.rows(); ++row) {
    flops += 2 * std::pow(matrix.row_starts()[row + 1] - matrix.row_starts()[row], 2);
  }
  return flops;
}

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

std::optional<GramMatrix> gram_matrix(const SparseMatrix& matrix, const SparseMatrix& transpose,
                                      int64_t max_entries, double max_flops,
                                      const Monitor& monitor) {
  const int64_t side = matrix.columns();
  if (side > max_entries || gram_flops(matrix) > max_flops) return std::nullopt;
  std::vector<GramPart> parts((side + kGramRowsInTask - 1) / kGramRowsInTask);
  const int worker_count = std::min(available_threads(), kMostGramWorkers);
  std::vector<GramRows> workers(worker_count, GramRows(matrix, transpose));
  std::atomic<int64_t> entries = 0;
  parallel_for(std::ssize(parts), worker_count, [&](int64_t task, int worker) {
    monitor.check();
    GramPart& part = parts[task];
    const int64_t end = std::min(side, (task + 1) * kGramRowsInTask);
    for (int64_t row = task * kGramRowsInTask; row < end && entries <= max_entries; ++row) {
      const int before = part.rows.row_starts.back();
      workers[worker].append(static_cast<int>(row), part);
      entries += part.rows.row_starts.back() - before;
    }
  });
  if (entries > max_entries) return std::nullopt;

  GramMatrix gram;
  double neglected_squares = 0;
  for (const auto& [rows, squares] : parts) {
    for (int row = 0; row < rows.side(); ++row) {
      for (int i = rows.row_starts[row]; i < rows.row_starts[row + 1]; ++i) {
        gram.triangle.append(rows.columns[i], rows.values[i]);
      }
      gram.triangle.end_row();
    }
    neglected_squares += squares;
  }
  gram.neglected = std::sqrt(2 * neglected_squares);
  return gram;
}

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
