#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "assay/core/aligned_buffer.h"
#include "engine/ops/program.h"

namespace assay {

/// The memory that runs work in. Runs that overlap each take a workspace of their own.
class WorkspacePool {
 public:
  struct Workspace {
    AlignedBuffer memory;  ///< The temporaries, then the kernels' scratch.
    std::vector<std::byte*> bases;
    std::vector<const std::byte*> reads;
  };

  std::unique_ptr<Workspace> borrow(size_t bytes);
  void give_back(std::unique_ptr<Workspace> workspace);

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

/// A Program with its kernels prepared and its memory planned: the inside of a Skeleton.
class Executable {
 public:
  /// Without `workspaces`, it has a pool of its own.
  Executable(Program program, const Target& target, std::shared_ptr<WorkspacePool> workspaces);

  const std::vector<Layout>& output_layouts() const { return output_layouts_; }
  /// The constants that steps read where they lie. Packed weights are not among them.
  const std::vector<Tensor>& constants() const { return constants_; }
  /// Of one run's memory and of the steps themselves.
  size_t working_bytes() const;
  size_t packed_weight_bytes() const { return packed_weight_bytes_; }

  /// The tensors must have the right layouts. With `node_ms`, each node's time is added to it.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs,
           std::map<NodeId, double>* node_ms) const;

 private:
  // A byte offset from a base address: the workspace's, an input's, an output's or a constant's.
  struct Address {
    size_t base;
    int64_t offset;
  };

  struct Call {
    NodeId node;
    std::function<void(const KernelArguments&)> run;
    std::vector<Address> reads;
    Address write;
  };

  std::vector<Call> calls_;
  std::vector<Tensor> constants_;
  std::vector<Layout> output_layouts_;
  size_t first_constant_base_ = 0;
  size_t most_reads_ = 0;
  size_t temporary_bytes_ = 0;
  size_t scratch_bytes_ = 0;
  size_t packed_weight_bytes_ = 0;
  int threads_;
  std::shared_ptr<WorkspacePool> workspaces_;
};

}  // namespace assay
