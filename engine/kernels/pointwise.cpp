#include "assay/kernels/pointwise.h"

#include <array>
#include <cstdint>
#include <vector>

#include "assay/core/aligned_buffer.h"
#include "assay/core/error.h"
#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/drivers/workers.h"
#include "engine/tensor/loop_nest.h"

namespace assay {

/// Cuts a loop nest into blocks that are contiguous in its first layout. A block is some whole
/// inner loops and a piece of the next, so short loops still make long blocks.
class PointwiseBlocks {
 public:
  /// How the elements of any block lie in one layout.
  struct Access {
    enum class Kind { Contiguous, Scalar, Scattered };
    Kind kind = Kind::Contiguous;
    // Scattered elements are rows of one length and stride.
    std::vector<int64_t> row_offsets{};
    int64_t row_length = 1;
    int64_t stride = 1;
  };

  PointwiseBlocks(std::span<const Layout> layouts, int64_t max_elements) : loops_(layouts) {
    if (layouts[0].size() == 0) {
      pieces_ = 0;
      return;
    }
    while (cut_loop_ + 1 < loops_.depth() && inner_ * cut_extent() <= max_elements) {
      inner_ *= loops_.extent(cut_loop_++);
    }
    piece_ = std::min(max_elements / inner_, cut_extent());
    pieces_ = ceil_div(cut_extent(), piece_);
  }

  int64_t size() const { return pieces_ * loops_.trips(cut_loop_ + 1); }

  Access access(size_t layout) const {
    bool contiguous = true;
    bool scalar = true;
    for (int loop = 0; loop <= cut_loop_; ++loop) {
      if (loop == cut_loop_ && piece_ == 1) break;
      contiguous &= loops_.stride(loop, layout) == loops_.stride(loop, 0);
      scalar &= loops_.stride(loop, layout) == 0;
    }
    if (contiguous) return {Access::Kind::Contiguous};
    if (scalar) return {Access::Kind::Scalar};
    Access access{.kind = Access::Kind::Scattered,
                  .row_length = cut_loop_ == 0 ? piece_ : loops_.extent(0),
                  .stride = loops_.stride(0, layout)};
    for (int64_t row = 0; row < inner_ * piece_ / access.row_length; ++row) {
      access.row_offsets.push_back(loops_.offset(1, row, layout));
    }
    return access;
  }

  /// Walks over blocks in order, dividing only when an outer loop moves on.
  class Cursor {
   public:
    /// `offsets` has room for one offset for each layout, and follows the cursor.
    Cursor(const PointwiseBlocks& blocks, int64_t block, std::span<int64_t> offsets)
        : blocks_(&blocks),
          offsets_(offsets),
          trip_(block / blocks.pieces_),
          piece_(block % blocks.pieces_) {
      locate();
    }

    int64_t elements() const {
      return blocks_->inner_ *
             std::min(blocks_->piece_, blocks_->cut_extent() - piece_ * blocks_->piece_);
    }

    void advance() {
      if (++piece_ == blocks_->pieces_) {
        piece_ = 0;
        ++trip_;
        locate();
        return;
      }
      for (size_t layout = 0; layout < offsets_.size(); ++layout) {
        offsets_[layout] += blocks_->piece_ * blocks_->loops_.stride(blocks_->cut_loop_, layout);
      }
    }

   private:
    void locate() {
      const LoopNest& loops = blocks_->loops_;
      for (size_t layout = 0; layout < offsets_.size(); ++layout) {
        offsets_[layout] = loops.offset(blocks_->cut_loop_ + 1, trip_, layout) +
                           piece_ * blocks_->piece_ * loops.stride(blocks_->cut_loop_, layout);
      }
    }

    const PointwiseBlocks* blocks_;
    std::span<int64_t> offsets_;
    int64_t trip_;
    int64_t piece_;
  };

 private:
  int64_t cut_extent() const { return loops_.extent(cut_loop_); }

  LoopNest loops_;
  int cut_loop_ = 0;
  int64_t inner_ = 1;  ///< The elements of the loops inside the cut one.
  int64_t piece_ = 1;  ///< The steps of the cut loop in a full block.
  int64_t pieces_ = 1;
};

/// Asks for the next block of each of some streams, in instalments. Spread over the work on the
/// present block, they keep memory busy while that work stays inside the cache.
template <size_t MaxStreams>
class Prefetcher {
 public:
  Prefetcher(int64_t block_bytes, int64_t instalments)
      : instalment_bytes_(round_up(ceil_div(block_bytes, instalments), kAlignment)) {}

  void clear() { streams_ = 0; }
  /// `start` may be the end of its buffer, since a prefetch never faults.
  void add(const void* start) { next_[streams_++] = reinterpret_cast<uintptr_t>(start); }

  void request_instalment() {
    for (size_t stream = 0; stream < streams_; ++stream) {
      const uintptr_t end = next_[stream] + instalment_bytes_;
      for (uintptr_t line = next_[stream]; line < end; line += kAlignment) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): no pointer may run past its buffer.
        __builtin_prefetch(reinterpret_cast<const void*>(line));
      }
      next_[stream] = end;
    }
  }

 private:
  uintptr_t instalment_bytes_;
  std::array<uintptr_t, MaxStreams> next_{};
  size_t streams_ = 0;
};

namespace {

/// Every value of a program has a block of this many floats, and all fit in the first-level cache.
constexpr int64_t kBlockFloats = 512;
constexpr int64_t kSlotFloats = kBlockFloats + kMaxLanes;
/// A tensor with more floats than this is likely to come from memory and not from a cache.
constexpr int64_t kStreamedFloats = 1 << 18;

void check_program(const PointwiseProgram& program, size_t inputs) {
  if (program.empty() || program.size() > Pointwise::kMaxInstructions ||
      inputs > Pointwise::kMaxInputs) {
    throw Error("a pointwise program is empty or too large");
  }
  auto known = static_cast<int>(inputs);
  for (const PointwiseInstruction& instruction : program) {
    const int b = is_binary(instruction.op) ? instruction.b : instruction.a;
    if (std::min(instruction.a, b) < 0 || std::max(instruction.a, b) >= known++) {
      throw Error("a pointwise instruction uses a value that is not defined before it");
    }
  }
}

/// Vector operations for each vector of output.
int64_t program_steps(const PointwiseProgram& program) {
  constexpr int64_t kArithmeticSteps = 4;
  constexpr int64_t kElementarySteps = 20;
  int64_t steps = 0;
  for (const PointwiseInstruction& instruction : program) {
    steps += instruction.op >= PointwiseOp::Sqrt ? kElementarySteps : kArithmeticSteps;
  }
  return steps;
}

std::vector<Layout> output_then_inputs(const Layout& output, std::span<const Layout> inputs) {
  std::vector<Layout> layouts{output};
  layouts.insert(layouts.end(), inputs.begin(), inputs.end());
  return layouts;
}

}  // namespace

class Pointwise::Driver {
 public:
  Driver(PointwiseProgram program, std::span<const Layout> inputs, const Layout& output,
         const Target& target)
      : path_(&vector_path(target)),
        program_(std::move(program)),
        blocks_(output_then_inputs(output, inputs), kBlockFloats),
        workers_(
            workers_for(output.size() / path_->lanes * program_steps(program_), target.threads)) {
    check_program(program_, inputs.size());
    prefetches_ = program_.size() > 1 && output.size() > kStreamedFloats;
    for (size_t i = 0; i < inputs.size(); ++i) accesses_.push_back(blocks_.access(i + 1));
  }

  size_t scratch_bytes() const { return workers_ * worker_floats() * sizeof(float); }

  void run(std::span<const std::byte* const> inputs, float* output, std::byte* scratch) const {
    const int64_t parts = std::min<int64_t>(workers_, blocks_.size());
    parallel_for(parts, workers_, [&](int64_t part, int worker) {
      run_blocks(share_of(blocks_.size(), part, parts), inputs, output,
                 reinterpret_cast<float*>(scratch) + worker * worker_floats());
    });
  }

 private:
  using Access = PointwiseBlocks::Access;
  using Values = std::array<PointwiseOperand, kMaxInputs + kMaxInstructions>;
  using Streams = Prefetcher<kMaxInputs + 1>;

  /// What an input's slot holds. A per-channel operand is the same in every block, and so is
  /// gathered once.
  struct Gathered {
    const float* source = nullptr;
    int64_t elements = 0;
  };

  int64_t worker_floats() const {
    return (std::ssize(accesses_) + std::ssize(program_)) * kSlotFloats;
  }

  void run_blocks(Share share, std::span<const std::byte* const> inputs, float* output,
                  float* slots) const {
    std::array<int64_t, kMaxInputs + 1> offsets{};
    std::array<Gathered, kMaxInputs> gathered{};
    Values values{};
    Streams streams(kBlockFloats * sizeof(float), std::ssize(program_));
    PointwiseBlocks::Cursor cursor(blocks_, share.first, {offsets.data(), accesses_.size() + 1});
    for (int64_t block = 0; block < share.count; ++block) {
      if (block > 0) cursor.advance();
      const int64_t elements = cursor.elements();
      streams.clear();
      if (prefetches_) streams.add(output + offsets[0] + elements);
      for (size_t i = 0; i < accesses_.size(); ++i) {
        const float* source = reinterpret_cast<const float*>(inputs[i]) + offsets[i + 1];
        values[i] = fetch(accesses_[i], source, elements, slots + i * kSlotFloats, gathered[i]);
        if (prefetches_ && accesses_[i].kind == Access::Kind::Contiguous) {
          streams.add(source + elements);
        }
      }
      evaluate(values, elements, output + offsets[0], slots, streams);
    }
  }

  PointwiseOperand fetch(const Access& access, const float* source, int64_t elements, float* slot,
                         Gathered& held) const {
    if (access.kind != Access::Kind::Scattered)
      return {source, access.kind == Access::Kind::Scalar};
    if (held.source != source || held.elements < elements) {
      const int64_t length = std::min(access.row_length, elements);
      path_->gather(
          {source, access.row_offsets.data(), elements / length, length, access.stride, slot});
      held = {source, elements};
    }
    return {slot, false};
  }

  void evaluate(Values& values, int64_t elements, float* output, float* slots,
                Streams& streams) const {
    size_t next = accesses_.size();
    for (const PointwiseInstruction& instruction : program_) {
      streams.request_instalment();
      PointwiseOperand a = values[instruction.a];
      PointwiseOperand b = is_binary(instruction.op) ? values[instruction.b] : a;
      const bool is_scalar = a.is_scalar && b.is_scalar;
      if (is_scalar) a.is_scalar = b.is_scalar = false;
      const bool is_output = &instruction == &program_.back() && !is_scalar;
      float* result = is_output ? output : slots + next * kSlotFloats;
      path_->apply(instruction, a, b, result, is_scalar ? 1 : elements);
      values[next++] = {result, is_scalar};
    }
    if (values[next - 1].is_scalar) std::fill_n(output, elements, *values[next - 1].values);
  }

  const VectorPath* path_;
  PointwiseProgram program_;
  PointwiseBlocks blocks_;
  int workers_;
  bool prefetches_ = false;
  std::vector<Access> accesses_;
};

Pointwise::Pointwise(PointwiseProgram program, std::span<const Layout> inputs, const Layout& output,
                     const Target& target)
    : driver_(std::make_shared<Driver>(std::move(program), inputs, output, target)) {}

size_t Pointwise::scratch_bytes() const { return driver_->scratch_bytes(); }

void Pointwise::run(std::span<const std::byte* const> inputs, float* output,
                    std::byte* scratch) const {
  driver_->run(inputs, output, scratch);
}

}  // namespace assay
