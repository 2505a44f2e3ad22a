#include "assay/skeleton/memory_plan.h"

#include <map>
#include <set>
#include <utility>

#include "assay/core/aligned_buffer.h"

namespace assay {
namespace {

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
