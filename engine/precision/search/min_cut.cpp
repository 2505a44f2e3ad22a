#include "engine/precision/search/min_cut.h"

#include <algorithm>
#include <limits>

namespace assay {

size_t MinCut::add_vertex() {
  leaving_.emplace_back();
  return leaving_.size() - 1;
}

void MinCut::add_arc(size_t from, size_t to, double cost) {
  if (cost <= 0) return;
  leaving_[from].push_back(arcs_.size());
  arcs_.push_back({to, cost});
  leaving_[to].push_back(arcs_.size());
  arcs_.push_back({from, 0});
}

// Edmonds and Karp: fills the shortest path that has room, until there is none.
std::vector<bool> MinCut::solve() {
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

}  // namespace assay
