#include "engine/ops/element_rows.h"

#include <algorithm>

#include "assay/core/aligned_buffer.h"
#include "engine/kernels/drivers/workers.h"
#include "engine/tensor/loop_nest.h"

namespace assay {

Operand map_rows(Lowering& lowering, DType result, std::vector<Operand> operands,
                 std::function<void(const ElementRow&)> fill) {
  // Long rows are cut up, so that threads can share them.
  static constexpr int64_t kPiece = 8192;
  std::vector<Layout> layouts{broadcast_together(operands, result)};
  layouts.reserve(operands.size() + 1);
  for (const Operand& operand : operands) layouts.push_back(operand.layout);
  const auto run = [loops = LoopNest(layouts), layouts, fill = std::move(fill)](
                       const KernelArguments& at, const Target& target) {
    const int64_t pieces = ceil_div(loops.extent(0), kPiece);
    const int workers = workers_for(loops.trips(0), target.threads);
    parallel_for(loops.trips(1) * pieces, workers, [&](int64_t task, int /*worker*/) {
      const int64_t first = task % pieces * kPiece;
      const auto start = [&](size_t side) {
        return (loops.offset(1, task / pieces, side) + first * loops.stride(0, side)) *
               element_bytes(layouts[side].dtype());
      };
      ElementRow row{std::min(kPiece, loops.extent(0) - first), at.write + start(0), {}, {}};
      for (size_t i = 0; i < at.reads.size(); ++i) {
        row.inputs[i] = at.reads[i] + start(i + 1);
        row.strides[i] = loops.stride(0, i + 1);
      }
      fill(row);
    });
  };
  return lowering.compute(std::move(operands), layouts[0], run);
}

}  // namespace assay
