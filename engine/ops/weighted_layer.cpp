#include "assay/ops/weighted_layer.h"

#include "assay/tuning/cost_model.h"

namespace assay {
namespace {

ConvolutionMethod choose_method(const ConvolutionGeometry& geometry, const NodePlan& plan,
                                const Target& target) {
  if (target.chooser) return target.chooser->choose(geometry, plan.scheme, plan.algorithm, target);
  return predict_method(geometry, plan.scheme, target, ConvolutionPerformanceHints::typical(target),
                        plan.algorithm);
}

}  // namespace

void record_fp32_work(Lowering& lowering, NodeWork work) {
  if (lowering.node().plan.scheme != Scheme::Fp32) {
    refuse("it cannot run in {}: {}", kSchemeNames.name(lowering.node().plan.scheme),
           work.int8_obstacle);
  }
  lowering.record_work(std::move(work));
}

void emit_weighted_layer(Lowering& lowering, const ConvolutionGeometry& geometry,
                         const Operand& input, const Tensor& weights, std::vector<float> bias,
                         const Operand& output, const Operand* residual) {
  if (weights.size() == 0) refuse("its weights are empty: {}", format_shape(weights.shape()));
  if (output.size() == 0) return;
  const Node& node = lowering.node();
  const bool is_convolution = node.op.starts_with("Conv");
  NodeWork work{geometry.macs()};
  if (is_convolution) work.geometry = geometry;
  if (Convolution::supports_int8(geometry)) {
    lowering.record_work(std::move(work));
  } else {
    work.int8_obstacle = "its sums could overflow 32 bits";
    record_fp32_work(lowering, std::move(work));
  }

  ConvolutionOptions options{node.plan.scheme, {}, node.plan.input, std::move(bias)};
  // A residual that the layer does not take is added afterwards, and the activation with it.
  if (residual != nullptr || !is_convolution || !lowering.has_input(kResidualInput)) {
    options.activation = node.activation;
  }
  std::vector<Operand> reads{input};
  if (residual != nullptr) reads.push_back(*residual);
  const auto make_kernel = [geometry, weights, is_convolution, options = std::move(options),
                            plan = node.plan, store = lowering.weights()](
                               const Target& target, const LevelLinks& links = {}) {
    ConvolutionOptions chosen = options;
    if (is_convolution) chosen.method = choose_method(geometry, plan, target);
    chosen.links = links;
    const Convolution layer(geometry, weights, chosen, target, store.get());
    return Kernel{[layer](const KernelArguments& at) {
                    layer.run(at.reads[0], at.write, at.scratch,
                              at.reads.size() > 1 ? at.input(1) : nullptr);
                  },
                  layer.scratch_bytes(), layer.weight_bytes()};
  };
  std::optional<Int8Step> int8;
  if (node.plan.scheme == Scheme::Int8 && Convolution::supports_levels(geometry)) {
    int8 = Int8Step{node.plan.input, make_kernel};
  }
  lowering.emit(std::move(reads), output, make_kernel, std::move(int8));
}

}  // namespace assay
