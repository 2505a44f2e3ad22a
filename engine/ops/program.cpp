#include "engine/ops/program.h"

#include "assay/kernels/pointwise.h"
#include "engine/tensor/strided_copy.h"

namespace assay {

Kernel Step::prepare(const Target& target) const {
  if (int8) return int8->make_kernel(target, int8->links);
  if (make_kernel) return make_kernel(target);
  std::vector<Layout> layouts;
  layouts.reserve(reads.size());
  for (const Operand& read : reads) layouts.push_back(read.layout);
  const auto kernel = std::make_shared<const Pointwise>(pointwise, layouts, write.layout, target);
  return {[kernel](const KernelArguments& at) { kernel->run(at.reads, at.output(), at.scratch); },
          kernel->scratch_bytes()};
}

Operand Program::add_buffer(Layout layout) {
  buffer_bytes.push_back(layout.bytes());
  return {std::move(layout), 0, static_cast<BufferId>(buffer_bytes.size() - 1)};
}

Step copy_step(NodeId node, const Operand& source, const Operand& target) {
  return {node, {source}, target, [from = source.layout, to = target.layout](const Target& on) {
            return Kernel{[copy = StridedCopy(from, to, on.threads)](const KernelArguments& at) {
              copy.run(at.reads[0], at.write);
            }};
          }};
}

}  // namespace assay
