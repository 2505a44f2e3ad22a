#include "engine/ops/scan.h"

#include <algorithm>

#include "assay/core/aligned_buffer.h"
#include "assay/kernels/pointwise.h"

namespace assay {
namespace {

// The program of one iteration. Its first buffers are the loop's operands, then the new states.
struct LoopBody {
  Program program;
  std::vector<int64_t> iteration_bytes;  // For each operand, how far it moves in an iteration.
  size_t first_state = 0;
  size_t states = 0;
  int64_t state_bytes = 0;
  int64_t iterations = 0;
};

class ScanKernel {
 public:
  ScanKernel(std::shared_ptr<const LoopBody> body, const Target& target) : body_(std::move(body)) {
    for (const int64_t bytes : body_->program.buffer_bytes) {
      const bool own = offsets_.size() >= body_->iteration_bytes.size() + body_->states;
      offsets_.push_back(temporary_bytes_);
      if (own) temporary_bytes_ += round_up(bytes, kAlignment);
    }
    kernels_.reserve(body_->program.steps.size());
    for (const Step& step : body_->program.steps) kernels_.push_back(step.prepare(target));
  }

  size_t scratch_bytes() const {
    return temporary_bytes_ + std::ranges::max(kernels_, {}, &Kernel::scratch_bytes).scratch_bytes;
  }

  size_t weight_bytes() const {
    size_t bytes = 0;
    for (const Kernel& kernel : kernels_) bytes += kernel.weight_bytes;
    return bytes;
  }

  void run(const KernelArguments& at) const {
    std::array<const std::byte*, Pointwise::kMaxInputs> reads{};
    for (int64_t iteration = 0; iteration < body_->iterations; ++iteration) {
      for (size_t index = 0; index < kernels_.size(); ++index) {
        const Step& step = body_->program.steps[index];
        for (size_t i = 0; i < step.reads.size(); ++i)
          reads[i] = locate(step.reads[i], at, iteration);
        // No step writes to a constant or to the loop's operands.
        auto* write = const_cast<std::byte*>(locate(step.write, at, iteration));
        kernels_[index].run(
            {{reads.data(), step.reads.size()}, write, at.scratch + temporary_bytes_});
      }
    }
  }

 private:
  const std::byte* locate(const Operand& operand, const KernelArguments& at,
                          int64_t iteration) const {
    const std::byte* base =
        operand.is_constant() ? operand.storage->raw() : buffer(operand.buffer, at, iteration);
    return base + operand.offset * element_bytes(operand.dtype());
  }

  const std::byte* buffer(size_t id, const KernelArguments& at, int64_t iteration) const {
    const auto history = [&](size_t state, int64_t when) {
      return at.write +
             (static_cast<int64_t>(state) * body_->iterations + when) * body_->state_bytes;
    };
    const size_t operands = at.reads.size();
    if (id >= operands + body_->states) return at.scratch + offsets_[id];
    if (id >= operands) return history(id - operands, iteration);
    const bool is_state = id >= body_->first_state && id < body_->first_state + body_->states;
    if (is_state && iteration > 0) return history(id - body_->first_state, iteration - 1);
    return at.reads[id] + iteration * body_->iteration_bytes[id];
  }

  std::shared_ptr<const LoopBody> body_;
  std::vector<Kernel> kernels_;
  std::vector<int64_t> offsets_;
  int64_t temporary_bytes_ = 0;
};

}  // namespace

Operands emit_scan(Lowering& lowering, const Scan& scan) {
  const Layout state(DType::Float32, scan.states[0].shape());
  const auto body = std::make_shared<LoopBody>(LoopBody{{},
                                                        {},
                                                        scan.sequences.size(),
                                                        scan.states.size(),
                                                        state.bytes(),
                                                        scan.sequences[0].extent(0)});
  Operands reads;
  std::vector<std::optional<Operand>> inputs;
  const auto add = [&](const Operand& read, const Layout& layout, int64_t stride) {
    reads.push_back(read);
    inputs.emplace_back(body->program.add_buffer(layout));
    body->iteration_bytes.push_back(stride * element_bytes(read.dtype()));
  };
  for (const Operand& sequence : scan.sequences) {
    add(sequence, sequence.layout.without_axis(0), sequence.layout.stride(0));
  }
  for (const Operand& initial : scan.states) add(lowering.arranged(initial, state), state, 0);
  for (const Operand& fixed : scan.fixed) {
    if (fixed.is_constant()) {
      inputs.emplace_back(fixed);
    } else {
      add(fixed, fixed.layout, 0);
    }
  }
  Operands slots(scan.states.size());
  for (Operand& slot : slots) slot = body->program.add_buffer(state);

  Lowering iteration(lowering.node(), std::move(inputs), body->program, lowering.weights());
  const Operands next = scan.iteration(iteration);
  for (size_t i = 0; i < slots.size(); ++i) iteration.copy(next[i], slots[i]);

  Shape shape = state.shape();
  shape.insert(shape.begin(), {std::ssize(slots), body->iterations});
  const Operand result = lowering.allocate(Layout(DType::Float32, shape));
  lowering.emit(std::move(reads), result, [body](const Target& target) {
    const auto kernel = std::make_shared<const ScanKernel>(body, target);
    return Kernel{[kernel](const KernelArguments& at) { kernel->run(at); }, kernel->scratch_bytes(),
                  kernel->weight_bytes()};
  });
  for (int64_t i = 0; i < std::ssize(slots); ++i) {
    slots[i] = result.sliced(0, i, 1).viewed(result.layout.without_axis(0));
  }
  return slots;
}

}  // namespace assay
