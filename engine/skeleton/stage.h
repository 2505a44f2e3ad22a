#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assay/rewrites/rewrites.h"
#include "engine/ops/operator.h"
#include "engine/rewrites/program_rewrites.h"
#include "engine/skeleton/executable.h"

namespace assay {

/// A graph's nodes in one list, branches included, so that a number says how far compiling has
/// come. An If is followed by its "then" nodes, a join, its "else" nodes and another join. A
/// loop is followed by a test, its body, and a repeat. The graph must outlive it.
class Schedule {
 public:
  enum class Kind { Node, If, Join, Loop, Test, Repeat };

  struct Entry {
    Kind kind;
    const Node* node;
    /// At a join, the branch whose outputs become those of the If `node`.
    const Subgraph* joined = nullptr;
    /// Of an If, where its "else" branch starts. Of a join or a test, where the node ends. Of a
    /// repeat, its test.
    size_t jump = 0;
  };

  /// Of one of the graph's outputs that is made anew in each pass of a loop.
  struct Record {
    const Node* loop;  ///< The innermost around it.
    ValueId passes;    ///< A value that the schedule has added to the graph.
  };

  explicit Schedule(Graph& graph);

  /// By output.
  const std::map<ValueId, Record>& records() const { return records_; }
  const std::vector<Entry>& entries() const { return entries_; }
  /// Whether the entry at `position`, a later one or the graph's caller may read the value. What a
  /// loop's last pass made further on is made afresh first.
  bool is_live(ValueId value, size_t position) const {
    return made_end_[value] <= position && position < reads_end_[value];
  }

 private:
  void add_records(Graph& graph);
  void add_nodes(const std::vector<Node>& nodes);
  void add_branches(const Node& node);
  void add_loop(const Node& node);
  void add(Entry entry, const std::vector<ValueId>& reads);

  std::vector<Entry> entries_;
  std::map<ValueId, Record> records_;
  std::vector<size_t> reads_end_;  // By value: one past the position of its last reader.
  std::vector<size_t> made_end_;   // The same for its maker, or 0.
};

/// What all the stages of one skeleton are compiled from.
struct StageSource {
  StageSource(Graph planned, std::shared_ptr<WeightStore> store, Target on, bool links,
              std::shared_ptr<WorkspacePool> pool = nullptr)
      : fused_into(fold_into_planned_scales(planned)),
        graph(std::move(planned)),
        weights(std::move(store)),
        target(std::move(on)),
        links_layers(links),
        workspaces(std::move(pool)) {}
  StageSource(const StageSource&) = delete;
  StageSource& operator=(const StageSource&) = delete;

  const std::map<NodeId, NodeId> fused_into;
  Graph graph;
  const Schedule schedule{graph};
  const std::shared_ptr<WeightStore> weights;
  const Target target;
  const bool links_layers;
  const std::shared_ptr<WorkspacePool> workspaces;
};

/// By ValueId, what the graph's values are for these inputs, or nothing if it has several stages.
/// It packs no weights, and throws as compiling does.
std::optional<Operands> trial_operands(const StageSource& source, std::span<const Layout> inputs);

/// Equal for tensors of one layout only if their elements are.
std::string elements_key(Tensor tensor);

/// What a stage starts from. Its operands are views of `buffers`, or constants.
struct Handover {
  size_t position = 0;  ///< In the schedule.
  std::vector<Layout> buffers{};
  std::map<ValueId, Operand> values{};
  std::optional<Survey> survey{};  ///< Of the node at `position`.
};

/// As much of a graph as can be compiled without knowing a value that only a run gives.
class Stage {
 public:
  /// Throws an InputError that names the node at fault. If the stage is also the last, it calls
  /// `release` once it needs nothing more of the graph, before it packs any weights.
  static std::shared_ptr<const Stage> first(const StageSource& source,
                                            std::span<const Layout> inputs,
                                            const std::function<void()>& release = {});

  bool is_last() const { return !exit_; }
  const Executable& executable() const { return *executable_; }
  const std::map<NodeId, NodeWork>& work() const { return work_; }
  /// For each node whose steps were merged into another node's, that node.
  const std::map<NodeId, NodeId>& fused_into() const { return fused_into_; }
  /// One run's memory, and the constants that the graph does not hold.
  size_t bytes() const { return bytes_; }

  // The rest is for a stage that is not the last.

  /// Returns the next stage's inputs. Nothing is copied from one stage to the next.
  std::vector<Tensor> run(std::span<const Tensor> inputs, std::map<NodeId, double>* node_ms) const;
  /// Equal whenever next() would give the same stage, by whatever way the run came here.
  std::string next_key(std::span<const Tensor> next_inputs) const;
  std::shared_ptr<const Stage> next(const StageSource& source,
                                    std::span<const Tensor> next_inputs) const;

  Stage(const StageSource& source, const Handover& start,
        const std::function<void()>& release = {});

 private:
  struct Exit {
    Handover handover;
    Operand needed;  // What the next stage takes as a constant.
    // For each of the handover's buffers: the input that is passed on, or none for the next output.
    std::vector<std::optional<size_t>> passed_inputs{};
    std::string signature{};
  };

  void hand_over(Exit exit, Program& program);
  Tensor needed_value(std::span<const Tensor> next_inputs) const;

  std::optional<Executable> executable_;
  std::optional<Exit> exit_;
  std::map<NodeId, NodeWork> work_;
  std::map<NodeId, NodeId> fused_into_;
  size_t bytes_ = 0;
};

}  // namespace assay
