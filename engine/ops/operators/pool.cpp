#include "assay/kernels/pooling.h"
#include "assay/ops/operator.h"
#include "assay/ops/sliding_window.h"

namespace assay {
namespace {

Operands lower_pool(Lowering& lowering, PoolingKind kind) {
  const Operand& image = lowering.float_input(0);
  const Window window = sliding_window(lowering.attributes(), image.shape(),
                                       lowering.attributes().require<Ints>("kernel_shape"));
  for (const WindowAxis& axis : {window.height, window.width}) {
    if (std::max(axis.pad_begin, axis.pad_end) >= axis.span()) {
      refuse("its padding is as wide as its window");
    }
  }
  const int64_t batch = image.extent(0);
  const int64_t channels = image.extent(1);
  const Operand output = allocate_window_output(lowering, image, channels, window);
  lowering.emit({lowering.arranged(image, Layout::channels_last(image.dtype(), image.shape()))},
                output, [=](const Target& target) {
                  const auto pooling =
                      std::make_shared<const Pooling>(kind, batch, channels, window, target);
                  return Kernel{[pooling](const KernelArguments& at) {
                    pooling->run(at.input(), at.output());
                  }};
                });
  return {output};
}

Operands lower_max_pool(Lowering& lowering) { return lower_pool(lowering, PoolingKind::Max); }

Operands lower_average_pool(Lowering& lowering) {
  const bool with_padding = lowering.attributes().flag("count_include_pad");
  return lower_pool(lowering,
                    with_padding ? PoolingKind::AverageWithPadding : PoolingKind::Average);
}

}  // namespace

std::vector<Operator> pool_operators() {
  // storage_order bears only on the second output, which is refused.
  return {
      {"MaxPool",
       1,
       {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides", "storage_order"},
       lower_max_pool},
      {"AveragePool",
       1,
       {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides",
        "count_include_pad"},
       lower_average_pool}};
}

}  // namespace assay
