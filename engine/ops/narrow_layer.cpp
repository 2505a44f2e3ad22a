#include "engine/ops/narrow_layer.h"

#include "engine/formats/half.h"
#include "engine/kernels/bfloat_product.h"
#include "engine/kernels/narrow_product.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/linear_layer.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

Element element_of(const NodePlan& plan) { return definition_of(plan.scheme).weights.element; }

const GroupedWeights& grouped_weights_of(const NodePlan& plan, int64_t rows, int64_t depth) {
  if (!plan.grouped || plan.grouped->bits != definition_of(plan.scheme).weights.bits ||
      plan.grouped->rows() != rows || plan.grouped->depth != depth) {
    refuse("the plan holds no {} weights that fit it", name_of(plan.scheme));
  }
  return *plan.grouped;
}

// `x` has no gaps.
Operand in_16_bits(Lowering& lowering, const Operand& x) {
  const auto round = [size = x.size(), element = element_of(lowering.node().plan)](
                         const KernelArguments& at, const Target& /*target*/) {
    round_to_16_bits(element, at.input(), size, at.output());
  };
  return lowering.compute({x}, x.layout, round);
}

Operand in_rounded_groups(Lowering& lowering, const Operand& x, const GroupedWeights& weights) {
  const auto round = [rows = x.size() / weights.depth, depth = weights.depth,
                      size = weights.group_size()](const KernelArguments& at, const Target&) {
    round_in_groups(at.input(), rows, depth, size, at.output());
  };
  return lowering.compute({x}, x.layout, round);
}

void emit_narrow_product(Lowering& lowering, const WeightedLayer& layer, NarrowWeights weights,
                         bool rounds_input = false) {
  const auto make_kernel = [rows = layer.geometry.output_pixels(), weights = std::move(weights),
                            bias = layer.bias, activation = layer.activation,
                            store = lowering.weights(), rounds_input](const Target& target) {
    const auto product = std::make_shared<const NarrowProduct>(rows, weights, bias, activation,
                                                               target, store.get(), rounds_input);
    return Kernel{
        [product](const KernelArguments& at) { product->run(at.input(), at.output(), at.scratch); },
        product->scratch_bytes(), product->weight_bytes()};
  };
  lowering.emit({layer.input}, layer.output, make_kernel);
}

void emit_bfloat_product(Lowering& lowering, const WeightedLayer& layer, const Tensor& matrix) {
  const auto make_kernel = [rows = layer.geometry.output_pixels(), matrix, bias = layer.bias,
                            activation = layer.activation,
                            store = lowering.weights()](const Target& target) {
    const auto product =
        std::make_shared<const BFloatProduct>(rows, matrix, bias, activation, target, store.get());
    return Kernel{[product](const KernelArguments& at) {
                    product->run(at.input(), at.output(), at.scratch,
                                 at.reads.size() > 1 ? at.input(1) : nullptr);
                  },
                  product->scratch_bytes(), product->weight_bytes()};
  };
  lowering.emit({layer.input}, layer.output, make_kernel);
  // An Add that follows may then become its second read.
  if (layer.activation.kind == Activation::Kind::Identity)
    lowering.label(layer.output, StepKind::LinearLayer);
}

}  // namespace

void emit_narrow_layer(Lowering& lowering, WeightedLayer layer,
                       const std::function<void(const WeightedLayer&)>& emit_in_fp32) {
  const NodePlan& plan = lowering.node().plan;
  const bool is_product = !lowering.node().op.starts_with("Conv");
  const Shape matrix{layer.geometry.out_channels,
                     layer.weights.size() / layer.geometry.out_channels};
  if (has_groups(plan.scheme)) {
    const GroupedWeights& weights = grouped_weights_of(plan, matrix[0], matrix[1]);
    if (plan.narrows_activations && !is_product) refuse("only a product can round input in groups");
    const bool rounds_itself =
        plan.narrows_activations &&
        NarrowProduct::can_round_input(layer.geometry.output_pixels(), weights);
    if (plan.narrows_activations && !rounds_itself)
      layer.input = in_rounded_groups(lowering, layer.input, weights);
    if (is_product) return emit_narrow_product(lowering, layer, weights, rounds_itself);
    layer.weights = weights.widened().reshape(layer.geometry.weights_shape());
    return emit_in_fp32(layer);
  }

  if (is_product && plan.narrows_activations && element_of(plan) == Element::BFloat)
    return emit_bfloat_product(lowering, layer, layer.weights.reshape(matrix));

  const WeightedLayer whole = layer;
  if (plan.narrows_activations) {
    // The sums are rounded before anything is done with them.
    layer.input = in_16_bits(lowering, layer.input);
    round_to_16_bits(element_of(plan), layer.bias.data(), std::ssize(layer.bias),
                     layer.bias.data());
    layer.output = lowering.allocate(Layout(DType::Float32, {whole.output.size()}));
    layer.activation = {};
    layer.residual = nullptr;
  }
  if (is_product) {
    emit_narrow_product(lowering, layer,
                        HalfWeights{layer.weights.reshape(matrix), element_of(plan)});
  } else {
    layer.weights = rounded_to_16_bits(element_of(plan), layer.weights);
    emit_in_fp32(layer);
  }
  if (!plan.narrows_activations) return;
  const Layout& flat = layer.output.layout;
  Term sums(lowering, in_16_bits(lowering, layer.output));
  if (whole.residual != nullptr) sums = sums + Term(lowering, whole.residual->viewed(flat));
  lowering.copy(sums.activated(whole.activation), whole.output.viewed(flat));
}

Operand look_up_narrow_rows(Lowering& lowering, const Operand& table, const Operand& indices) {
  const NodePlan& plan = lowering.node().plan;
  if (is_half(plan.scheme))
    return in_16_bits(lowering, lowering.packed(gather_along(lowering, table, 0, indices)));
  const auto widen = [weights = grouped_weights_of(plan, table.extent(0), table.extent(1)),
                      count = indices.size()](const KernelArguments& at, const Target&) {
    for (int64_t place = 0; place < count; ++place) {
      weights.widen_row(resolve_index(at.input<int64_t>()[place], weights.rows()),
                        at.output() + place * weights.depth);
    }
  };
  const Term rows(
      lowering, lowering.compute({indices},
                                 Layout(DType::Float32, {indices.size(), table.extent(1)}), widen));
  if (plan.input_factors.empty()) return rows;
  return rows * Term(lowering, Operand::of(inverse_factors(plan.input_factors)));
}

}  // namespace assay
