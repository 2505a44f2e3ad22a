#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "assay/cache/cache_limit.h"
#include "assay/graph/graph.h"
#include "assay/graph/graph_summary.h"
#include "assay/kernels/target.h"

namespace assay {

struct CompileOptions {
  Target target{};

  /// Each layer's scheme and algorithm, as PrecisionReport::plan has them. Empty for fp32
  /// throughout.
  Plan plan{};

  /// Bounds the stages after the first that one skeleton keeps. Only models whose shapes or
  /// branches depend on values have such stages. Raise it if Skeleton::stage_statistics() shows
  /// evictions, each of which means compiling again during a run; lower it to save memory.
  CacheLimit stage_limit{.entries = 1024, .bytes = size_t{1} << 30};

  /// Whether neighbouring int8 layers pass quantised values to each other, which saves converting
  /// and changes no result. Turn it off only to time each layer as it would run among fp32 ones.
  bool links_layers = true;
};

/// What one run does.
struct RunWork {
  std::map<NodeId, NodeWork> layers;
  /// For each node whose kernel was merged into another's for these layouts, that node.
  std::map<NodeId, NodeId> fused_into;
  int stages = 0;
};

/// A Graph compiled for exact input layouts: kernels chosen, weights packed, buffers planned.
/// It is immutable and cheap to copy, and many threads may run it at once.
///
/// A node whose shape or branch depends on values ends a stage. Later stages are compiled by the
/// first run that needs them, so such a run may throw InputError as compiling does.
class Skeleton {
 public:
  /// Simplifies and compiles `graph`, timing nothing. Throws an InputError that names every
  /// missing operator, or the node or input that does not fit. To compile one graph several times
  /// over the same weights, use a SkeletonCompiler.
  Skeleton(Graph graph, std::span<const Layout> inputs, const CompileOptions& options = {});

  /// The same, but frees each of the graph's weights once it is packed, which nearly halves the
  /// peak memory if the caller keeps no copy. Its graph() may then have no constants.
  static Skeleton consuming(Graph graph, std::span<const Layout> inputs,
                            const CompileOptions& options = {});

  const std::vector<Layout>& input_layouts() const;
  /// Whether it has more than one stage.
  bool is_staged() const;
  /// Outputs are always contiguous. Throws InputError if it is staged.
  const std::vector<Layout>& output_layouts() const;

  /// Throws InputError unless the inputs have exactly the layouts that it was compiled for.
  std::vector<Tensor> run(std::span<const Tensor> inputs) const;
  std::vector<Tensor> run(std::initializer_list<Tensor> inputs) const {
    return run(std::span(inputs));
  }

  /// Uninitialised tensors for run_into().
  std::vector<Tensor> make_outputs() const;
  /// Outputs must not share memory with inputs. With one stage, it allocates nothing after the
  /// first run. With more, it replaces each output that has not the layout that this run gives.
  void run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs) const;
  /// Runs once, and returns the milliseconds that each node with a kernel took.
  std::map<NodeId, double> profile(std::span<const Tensor> inputs, std::span<Tensor> outputs) const;

  /// Runs every stage but the last, to see which nodes these inputs reach.
  RunWork work(std::span<const Tensor> inputs) const;

  /// Of the cache of stages after the first.
  CacheStatistics stage_statistics() const;
  /// What dropping it frees: one run's memory, and the weights that it shares with no compiler.
  /// Stages after the first have a limit of their own, and do not count.
  size_t bytes() const;
  /// The packed weights that its first stage uses, shared or not.
  size_t packed_weight_bytes() const;

  /// The simplified graph, with the plan applied.
  Graph graph() const;

 private:
  friend class SkeletonCompiler;
  struct Parts;

  explicit Skeleton(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

  std::shared_ptr<const Parts> parts_;
};

class WeightStore;
class WorkspacePool;

/// Simplifies a graph once, and compiles it for any layouts and plans. Its skeletons share their
/// constants and packed weights. Copies share them too, and many threads may compile at once.
class SkeletonCompiler {
 public:
  /// Throws an InputError that names every missing operator.
  explicit SkeletonCompiler(Graph graph);

  /// After the rewrites that hold for every shape.
  const Graph& graph() const { return *graph_; }
  /// What it would compile for that plan.
  Graph planned_graph(const Plan& plan) const;

  Skeleton compile(std::span<const Layout> inputs, const CompileOptions& options = {}) const;

  /// A compiler that shares this one's packed weights, for a graph made from graph(), as by cut().
  SkeletonCompiler for_variant(Graph variant) const;
  /// One whose graph() has no Add fused into a Conv, as plans with integer regions need.
  SkeletonCompiler with_residuals_apart() const;
  /// One whose skeletons, and those of its variants, take turns in the same working memory. That
  /// stays as large as the largest of them has needed.
  SkeletonCompiler with_shared_workspaces() const;

 private:
  friend class Skeleton;

  const std::shared_ptr<const Graph>& graph_for(const Plan& plan) const;
  Skeleton build(std::span<const Layout> inputs, const CompileOptions& options, bool shared) const;

  std::shared_ptr<const Graph> graph_;
  std::shared_ptr<const Graph> residuals_apart_;
  std::shared_ptr<WeightStore> weights_;
  std::shared_ptr<WorkspacePool> workspaces_;
};

std::vector<Layout> layouts_of(std::span<const Tensor> tensors);

}  // namespace assay
