#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assay/skeleton/skeleton.h"

namespace assay {

/// What one of the file's nodes cost. One with no kernel of its own has no runs.
struct NodeProfile {
  NodeId id = 0;
  std::string name{};
  std::string op{};
  int64_t runs = 0;
  double time_ms = 0;              ///< The median over its runs.
  double share = 0;                ///< Of all kernels' time over all runs, from 0 to 1.
  std::optional<double> gflops{};  ///< At two operations to a MAC; empty for a node with no MACs.
  std::optional<NodeId> fused_into{};
};

struct ModelProfile {
  std::vector<NodeProfile> nodes;  ///< Indexed by NodeId.
  /// Copying outputs into the caller's row-major tensors, which is no node's work.
  NodeProfile output_copies;
};

/// Times each kernel over many runs of one model.
class NodeProfiler {
 public:
  /// Takes the graph as imported, and as simplified.
  NodeProfiler(const Graph& graph, const Graph& simplified);

  void run(const Skeleton& skeleton, std::span<const Tensor> inputs, std::span<Tensor> outputs);
  ModelProfile finish() const;

 private:
  struct Runs {
    std::vector<double> ms;
    std::vector<double> gflops;
  };

  std::vector<NodeProfile> nodes_;
  std::map<NodeId, Runs> runs_;
};

}  // namespace assay
