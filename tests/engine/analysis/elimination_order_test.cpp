#include "engine/analysis/inverse_factor.h"

#include <random>
#include <set>

#include "tests/support/suite.h"

using namespace assay;

class EliminationOrderTest : public QObject {
  Q_OBJECT

  using Neighbours = std::vector<std::set<int>>;

  template <class Pick>
  static Neighbours joined(int nodes, int edges_each, const Pick& earlier_than) {
    Neighbours graph(nodes);
    for (int node = 1; node < nodes; ++node) {
      for (int edge = 0; edge < edges_each; ++edge) {
        const int other = earlier_than(node);
        graph[node].insert(other);
        graph[other].insert(node);
      }
    }
    return graph;
  }

  static std::vector<int> order_of(const Neighbours& graph, int64_t max_entries, double max_flops) {
    UpperTriangle matrix;
    for (int row = 0; row < std::ssize(graph); ++row) {
      matrix.append(row, 1);
      for (const int column : graph[row]) {
        if (column > row) matrix.append(column, 1);
      }
      matrix.end_row();
    }
    return elimination_order(matrix, max_entries, max_flops, {});
  }

  static int64_t factor_entries(Neighbours graph, const std::vector<int>& order) {
    int64_t entries = 0;
    for (const int node : order) {
      entries += std::ssize(graph[node]);
      for (const int other : graph[node]) {
        graph[other].insert(graph[node].begin(), graph[node].end());
        graph[other].erase(other);
        graph[other].erase(node);
      }
    }
    return entries;
  }

 private slots:
  void a_tree_or_a_star_gains_no_entry() {
    std::mt19937 random(1);
    for (const Neighbours& graph : {joined(500, 1, [&](int node) { return random() % node; }),
                                    joined(500, 1, [](int) { return 0; })}) {
      const std::vector<int> order = order_of(graph, 10'000, 1e9);
      QCOMPARE(std::set(order.begin(), order.end()).size(), graph.size());
      QCOMPARE(factor_entries(graph, order), 499);
    }
  }

  void it_gives_up_exactly_when_the_factor_passes_a_limit() {
    std::mt19937 random(2);
    const Neighbours graph = joined(200, 3, [&](int node) { return random() % node; });
    const std::vector<int> order = order_of(graph, 1'000'000, 1e9);
    const int64_t entries = factor_entries(graph, order);
    QVERIFY(order.size() == graph.size() && order_of(graph, entries, 1e9) == order);
    QVERIFY(order_of(graph, entries - 1, 1e9).empty());
    QVERIFY(order_of(graph, entries, static_cast<double>(entries)).empty());
  }
};

ASSAY_SUITE(EliminationOrderTest)
#include "elimination_order_test.moc"
