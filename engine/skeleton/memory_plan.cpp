#include "assay/skeleton/memory_plan.h"

#include <map>

#include "assay/core/aligned_buffer.h"

namespace assay {
namespace {

// Hands out ranges of a block that grows as needed.
class RangeAllocator {
 public:
  int64_t take(int64_t bytes) {
    auto best = free_.end();
    for (auto gap = free_.begin(); gap != free_.end(); ++gap) {
      if (gap->second >= bytes && (best == free_.end() || gap->second < best->second)) best = gap;
    }
    if (best == free_.end()) {
      const int64_t old_size = std::exchange(size_, size_ + bytes - free_at_end());
      give_back(old_size, size_ - old_size);
      best = std::prev(free_.end());
    }
    const auto [offset, available] = *best;
    free_.erase(best);
    if (available > bytes) free_[offset + bytes] = available - bytes;
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    if (const auto after = free_.extract(offset + bytes)) bytes += after.mapped();
    const auto gap = free_.emplace(offset, bytes).first;
    if (gap == free_.begin()) return;
    if (const auto before = std::prev(gap); before->first + before->second == offset) {
      before->second += bytes;
      free_.erase(gap);
    }
  }

  int64_t size() const { return size_; }

 private:
  int64_t free_at_end() const {
    if (free_.empty()) return 0;
    const auto [offset, bytes] = *free_.rbegin();
    return offset + bytes == size_ ? bytes : 0;
  }

  std::map<int64_t, int64_t> free_;  // Offset to length.
  int64_t size_ = 0;
};

}  // namespace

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

}  // namespace assay
