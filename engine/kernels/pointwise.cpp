#include "assay/kernels/pointwise.h"

#include <array>

#include "assay/core/aligned_buffer.h"
#include "assay/core/error.h"
#include "engine/kernels/drivers/pointwise_blocks.h"
#include "engine/kernels/drivers/vector_path.h"

namespace assay {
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
