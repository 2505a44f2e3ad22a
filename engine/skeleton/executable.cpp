#include "engine/skeleton/executable.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "assay/core/aligned_buffer.h"
#include "assay/core/timing.h"
#include "engine/core/resource_limits.h"
#include "engine/core/thread_team.h"
#include "engine/ops/program.h"

namespace assay {
namespace {

// Where a program's temporary buffers lie in one block of memory.
struct MemoryPlan {
  std::vector<int64_t> offsets;  // In bytes, by BufferId. Each starts a cache line.
  int64_t bytes = 0;
};

// Hands out ranges of a block that grows as needed.
class RangeAllocator {
 public:
  // The smallest gap that fits, and the lowest of those.
  int64_t take(int64_t bytes) {
    if (by_length_.empty() || by_length_.rbegin()->first < bytes) {
      const int64_t old_size = std::exchange(size_, size_ + bytes - free_at_end());
      give_back(old_size, size_ - old_size);
    }
    const auto [available, offset] = *by_length_.lower_bound({bytes, 0});
    remove_gap(free_.find(offset));
    if (available > bytes) give_back(offset + bytes, available - bytes);
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    if (const auto after = free_.find(offset + bytes); after != free_.end()) {
      bytes += remove_gap(after);
    }
    if (auto before = free_.lower_bound(offset); before != free_.begin()) {
      --before;
      if (before->first + before->second == offset) {
        offset = before->first;
        bytes += remove_gap(before);
      }
    }
    free_.emplace(offset, bytes);
    by_length_.emplace(bytes, offset);
  }

  int64_t size() const { return size_; }

 private:
  // Returns its length.
  int64_t remove_gap(std::map<int64_t, int64_t>::iterator gap) {
    const auto [offset, bytes] = *gap;
    by_length_.erase({bytes, offset});
    free_.erase(gap);
    return bytes;
  }

  int64_t free_at_end() const {
    if (free_.empty()) return 0;
    const auto [offset, bytes] = *free_.rbegin();
    return offset + bytes == size_ ? bytes : 0;
  }

  std::map<int64_t, int64_t> free_;                  // Offset to length.
  std::set<std::pair<int64_t, int64_t>> by_length_;  // The same gaps: length, then offset.
  int64_t size_ = 0;
};

// Gives buffers that are never live together the same memory. The buffers of the program's
// inputs and outputs belong to the caller, and get none.
MemoryPlan plan_memory(const Program& program) {
  const size_t buffers = program.buffer_bytes.size();
  std::vector<size_t> last_use(buffers);
  for (size_t index = 0; index < program.steps.size(); ++index) {
    last_use[program.steps[index].write.buffer] = index;
    for (const Operand& read : program.steps[index].reads) {
      if (!read.is_constant()) last_use[read.buffer] = index;
    }
  }
  std::vector<bool> placed(buffers);
  for (const Operand& input : program.inputs) placed[input.buffer] = true;
  for (const Operand& output : program.outputs) placed[output.buffer] = true;

  MemoryPlan plan{std::vector<int64_t>(buffers)};
  RangeAllocator allocator;
  const auto padded = [&](BufferId buffer) {
    return round_up(program.buffer_bytes[buffer], kAlignment);
  };
  std::vector<std::vector<BufferId>> dying(program.steps.size());
  for (size_t index = 0; index < program.steps.size(); ++index) {
    if (const BufferId buffer = program.steps[index].write.buffer; !placed[buffer]) {
      placed[buffer] = true;
      plan.offsets[buffer] = allocator.take(padded(buffer));
      dying[last_use[buffer]].push_back(buffer);
    }
    for (const BufferId buffer : dying[index])
      allocator.give_back(plan.offsets[buffer], padded(buffer));
  }
  plan.bytes = allocator.size();
  return plan;
}

constexpr size_t kWorkspaceBase = 0;
constexpr NodeId kNoNode = -1;
// A prepared kernel's tables and closure are not measured one by one; this is a typical size.
constexpr size_t kBytesPerCall = 1024;

// Makes each output the whole of a contiguous buffer of its own, so that the step that computes it
// can write straight into the caller's tensor.
void isolate_outputs(Program& program) {
  std::vector<bool> taken(program.buffer_bytes.size());
  for (const Operand& input : program.inputs) taken[input.buffer] = true;
  for (Operand& output : program.outputs) {
    const Layout layout(output.dtype(), output.shape());
    if (!output.is_constant() && !taken[output.buffer] && output.layout == layout &&
        layout.bytes() == program.buffer_bytes[output.buffer]) {
      taken[output.buffer] = true;
      output.layout = layout;
      continue;
    }
    const Operand copy = program.add_buffer(layout);
    if (layout.size() > 0) program.steps.push_back(copy_step(kNoNode, output, copy));
    output = copy;
  }
}

// The system would grant more than it has, and end the process once that was touched.
void require_memory(const Program& program, int64_t temporary_bytes) {
  auto bytes = static_cast<double>(temporary_bytes);
  for (const Operand& output : program.outputs) bytes += static_cast<double>(output.layout.bytes());
  constexpr double kGiB = 1 << 30;
  const auto usable = static_cast<double>(usable_memory_bytes());
  if (bytes > usable) {
    refuse("one run needs {:.1f} GiB of memory, and Assay can use only {:.1f}", bytes / kGiB,
           usable / kGiB);
  }
}

}  // namespace

std::unique_ptr<WorkspacePool::Workspace> WorkspacePool::borrow(size_t bytes) {
  std::unique_ptr<Workspace> workspace;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    workspace = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!workspace || workspace->memory.size() < bytes) {
    workspace = std::make_unique<Workspace>();
    workspace->memory = AlignedBuffer(bytes);
  }
  return workspace;
}

void WorkspacePool::give_back(std::unique_ptr<Workspace> workspace) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(workspace));
}

Executable::Executable(Program program, const Target& target,
                       std::shared_ptr<WorkspacePool> workspaces)
    : threads_(target.threads),
      workspaces_(workspaces ? std::move(workspaces) : std::make_shared<WorkspacePool>()) {
  isolate_outputs(program);
  const MemoryPlan memory = plan_memory(program);
  require_memory(program, memory.bytes);
  temporary_bytes_ = memory.bytes;

  std::vector<size_t> bases(program.buffer_bytes.size(), kWorkspaceBase);
  size_t next_base = kWorkspaceBase + 1;
  for (const Operand& input : program.inputs) bases[input.buffer] = next_base++;
  for (const Operand& output : program.outputs) {
    bases[output.buffer] = next_base++;
    output_layouts_.push_back(output.layout);
  }
  first_constant_base_ = next_base;
  const auto address_of = [&](const Operand& operand) -> Address {
    if (operand.is_constant()) {
      constants_.push_back(operand.constant());
      return {next_base++, 0};
    }
    return {bases[operand.buffer],
            memory.offsets[operand.buffer] + operand.offset * element_bytes(operand.dtype())};
  };

  calls_.reserve(program.steps.size());
  for (Step& listed : program.steps) {
    // Ending each step here frees any weights that only it holds.
    const Step step = std::move(listed);
    Kernel kernel = step.prepare(target);
    scratch_bytes_ = std::max(scratch_bytes_, kernel.scratch_bytes);
    packed_weight_bytes_ += kernel.weight_bytes;
    most_reads_ = std::max(most_reads_, step.reads.size());
    Call call{step.node, std::move(kernel.run), {}, address_of(step.write)};
    for (const Operand& read : step.reads) call.reads.push_back(address_of(read));
    calls_.push_back(std::move(call));
  }
}

size_t Executable::working_bytes() const {
  return temporary_bytes_ + scratch_bytes_ + (calls_.size() + 1) * kBytesPerCall;
}

void Executable::run(std::span<const Tensor> inputs, std::span<Tensor> outputs,
                     std::map<NodeId, double>* node_ms) const {
  auto workspace = workspaces_->borrow(temporary_bytes_ + scratch_bytes_);
  workspace->bases.resize(first_constant_base_ + constants_.size());
  workspace->reads.resize(most_reads_);
  auto base = workspace->bases.begin() + kWorkspaceBase;
  *base = workspace->memory.data();
  // No step writes to an input's buffer, or to a constant.
  for (const Tensor& input : inputs) *++base = const_cast<std::byte*>(input.raw());
  for (Tensor& output : outputs) *++base = output.raw();
  for (const Tensor& constant : constants_) *++base = const_cast<std::byte*>(constant.raw());
  const auto locate = [&](const Address& at) { return workspace->bases[at.base] + at.offset; };

  const ThreadTeam team(threads_);
  for (const Call& call : calls_) {
    std::ranges::transform(call.reads, workspace->reads.begin(), locate);
    const KernelArguments arguments{{workspace->reads.data(), call.reads.size()},
                                    locate(call.write),
                                    workspace->memory.data() + temporary_bytes_};
    if (node_ms == nullptr) {
      call.run(arguments);
      continue;
    }
    double& total_ms = (*node_ms)[call.node];
    const Stopwatch stopwatch;
    call.run(arguments);
    total_ms += stopwatch.elapsed_ms();
  }
  workspaces_->give_back(std::move(workspace));
}

}  // namespace assay
