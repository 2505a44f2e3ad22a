#pragma once

#include <cstddef>
#include <vector>

namespace assay {

/// Divides vertices between a source and a sink so that the arcs from the first side to the second
/// cost least.
class MinCut {
 public:
  static constexpr size_t kSource = 0;
  static constexpr size_t kSink = 1;

  size_t add_vertex();
  /// The cost may be infinite, so long as some cut is not.
  void add_arc(size_t from, size_t to, double cost);
  /// For each vertex, whether it goes with the source. Where it makes no difference, it does not.
  std::vector<bool> solve();

 private:
  struct Arc {
    size_t to;
    double spare;
  };

  std::vector<Arc> arcs_;  // Each is followed or preceded by its reverse.
  std::vector<std::vector<size_t>> leaving_{2};
};

}  // namespace assay
