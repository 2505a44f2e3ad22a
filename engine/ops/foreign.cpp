#include "engine/ops/foreign.h"

#include <algorithm>

#include "engine/core/transformed.h"

namespace assay {
namespace {

// A layout as numbers: the element type, the rank, and the extents.
constexpr int64_t kLayoutNumbers = 2 + kMaxRank;

void write_layout(const Layout& layout, int64_t* numbers) {
  std::fill_n(numbers, kLayoutNumbers, 0);
  numbers[0] = static_cast<int64_t>(layout.dtype());
  numbers[1] = layout.rank();
  std::ranges::copy(layout.shape(), numbers + 2);
}

Layout read_layout(const Ints& numbers) {
  return {static_cast<DType>(numbers[0]), {numbers.begin() + 2, numbers.begin() + 2 + numbers[1]}};
}

}  // namespace

Operands lower_foreign(Lowering& lowering) {
  Operands reads;
  for (size_t index = 0; index < lowering.input_count(); ++index) {
    reads.push_back(lowering.has_input(index) ? lowering.input(index) : Operand::of(Tensor()));
    // Weights are already where the node runs.
    if (!reads.back().is_constant()) reads.back() = lowering.contiguous(reads.back());
  }
  // It remembers its latest results, so asking for one at a time does not run it again.
  const auto results = [foreign = lowering.node().foreign,
                        layouts = transformed(reads, &Operand::layout)](const KernelArguments& at) {
    std::vector<Tensor> inputs;
    inputs.reserve(layouts.size());
    for (size_t index = 0; index < layouts.size(); ++index) {
      inputs.emplace_back(layouts[index],
                          std::shared_ptr<std::byte>(std::shared_ptr<void>(),
                                                     const_cast<std::byte*>(at.reads[index])));
    }
    return foreign->run(inputs);
  };
  const int64_t count = std::ssize(lowering.node().outputs);
  const Tensor layouts =
      lowering
          .surveyed([&] {
            const auto describe = [=](const KernelArguments& at, const Target& /*target*/) {
              const std::vector<Tensor> made = results(at);
              for (int64_t index = 0; index < count; ++index)
                write_layout(made[index].layout(), at.output<int64_t>() + index * kLayoutNumbers);
            };
            const Operand found =
                lowering.compute(reads, Layout(DType::Int64, {count, kLayoutNumbers}), describe);
            return Survey{found, found};
          })
          .count.constant();

  Operands outputs(count);
  for (int64_t index = 0; index < count; ++index) {
    if (!lowering.wants_output(index)) continue;
    const Layout layout = read_layout(layouts.row(index).to_vector<int64_t>());
    const auto fetch = [=](const KernelArguments& at, const Target& /*target*/) {
      const Tensor result = results(at)[index];
      if (result.layout() != layout) refuse("it gave two shapes for the same inputs");
      std::copy_n(result.raw(), layout.bytes(), at.write);
    };
    outputs[index] = lowering.compute(reads, layout, fetch);
  }
  return outputs;
}

}  // namespace assay
