#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <vector>

namespace assay {

/// Divides vertices between a source and a sink so that the arcs from the first side to the second
/// cost least.
class MinCut {
 public:
  static constexpr size_t kSource = 0;
  static constexpr size_t kSink = 1;

  size_t add_vertex() {
    leaving_.emplace_back();
    return leaving_.size() - 1;
  }

  /// The cost may be infinite, so long as some cut is not.
  void add_arc(size_t from, size_t to, double cost) {
    if (cost <= 0) return;
    leaving_[from].push_back(arcs_.size());
    arcs_.push_back({to, cost});
    leaving_[to].push_back(arcs_.size());
    arcs_.push_back({from, 0});
  }

  /// For each vertex, whether it goes with the source. Where it makes no difference, it does not.
  /// Edmonds and Karp: fills the shortest path that has room, until there is none.
  std::vector<bool> solve() {
    while (true) {
      std::vector<bool> reached(leaving_.size());
      std::vector<size_t> arrivals(leaving_.size());
      std::vector<size_t> queue{kSource};
      reached[kSource] = true;
      for (size_t next = 0; next < queue.size() && !reached[kSink]; ++next) {
        for (const size_t arc : leaving_[queue[next]]) {
          const auto [to, spare] = arcs_[arc];
          if (spare <= 0 || reached[to]) continue;
          reached[to] = true;
          arrivals[to] = arc;
          queue.push_back(to);
        }
      }
      if (!reached[kSink]) return reached;
      std::vector<size_t> path;
      double flow = std::numeric_limits<double>::infinity();
      for (size_t vertex = kSink; vertex != kSource; vertex = arcs_[path.back() ^ 1].to) {
        flow = std::min(flow, arcs_[path.emplace_back(arrivals[vertex])].spare);
      }
      for (const size_t arc : path) {
        arcs_[arc].spare -= flow;
        arcs_[arc ^ 1].spare += flow;
      }
    }
  }

 private:
  struct Arc {
    size_t to;
    double spare;
  };

  std::vector<Arc> arcs_;  // Each is followed or preceded by its reverse.
  std::vector<std::vector<size_t>> leaving_{2};
};

}  // namespace assay
