#include "assay/ops/weighted_layer.h"

namespace assay {

void record_fp32_work(Lowering& lowering, NodeWork work) {
  if (lowering.node().plan.scheme != Scheme::Fp32) {
    refuse("it cannot run in {}: {}", kSchemeNames.name(lowering.node().plan.scheme),
           work.int8_obstacle);
  }
  lowering.record_work(std::move(work));
}

void emit_weighted_layer(Lowering& lowering, const ConvolutionGeometry& geometry,
                         const Operand& input, const Tensor& weights, std::vector<float> bias,
                         const Operand& output) {
  if (weights.size() == 0) refuse("its weights are empty: {}", format_shape(weights.shape()));
  if (output.size() == 0) return;
  NodeWork work{geometry.macs(), candidate_algorithms(geometry)};
  if (Convolution::supports_int8(geometry)) {
    lowering.record_work(std::move(work));
  } else {
    work.int8_obstacle = "its sums could overflow 32 bits";
    record_fp32_work(lowering, std::move(work));
  }

  const Node& node = lowering.node();
  ConvolutionOptions options{node.plan.algorithm, node.plan.input, std::move(bias),
                             node.activation};
  lowering.emit(
      {input}, output,
      [geometry, weights, options = std::move(options), scheme = node.plan.scheme,
       store = lowering.weights()](const Target& target) {
        const auto packed = store->packed(weights, geometry.groups, scheme, target.isa);
        const auto layer = std::make_shared<const Convolution>(geometry, packed, options, target);
        return Kernel{
            [layer](const KernelArguments& at) { layer->run(at.input(), at.output(), at.scratch); },
            layer->scratch_bytes(), packed_bytes(*packed)};
      });
}

}  // namespace assay
