#include "assay/ops/axes.h"
#include "assay/ops/channel_affine.h"
#include "assay/ops/operator.h"

namespace assay {
namespace {

// Before opset 13, Softmax takes everything from its axis onwards as one vector.
constexpr const char* kThroughLastAxis = "through_last_axis";

Operands lower_batch_norm(Lowering& lowering) {
  const Operand& data = lowering.float_input(0);
  const ChannelAffine affine = batch_norm_affine(
      lowering.attributes(), {lowering.constant_input(1), lowering.constant_input(2),
                              lowering.constant_input(3), lowering.constant_input(4)});
  Shape channels(std::max(data.rank() - 1, 1), 1);
  channels[0] = data.rank() > 1 ? data.extent(1) : 1;
  const auto per_channel = [&](const std::vector<float>& values) {
    return Operand::of(Tensor::from_values(values).reshape(channels));
  };
  return {lowering.pointwise({{PointwiseOp::Mul, 0, 1}, {PointwiseOp::Add, 3, 2}},
                             {data, per_channel(affine.scale), per_channel(affine.shift)})};
}

void lift_batch_norm(Node& node, Graph& /*graph*/, int /*opset*/) {
  if (node.attributes.flag("spatial", true)) node.attributes.entries.erase("spatial");
}

Operands lower_softmax(Lowering& lowering) {
  Operand data = lowering.float_input(0);
  const Shape shape = data.shape();
  const int axis = resolve_axis(lowering.attributes().integer("axis", -1), data.rank());
  if (lowering.attributes().flag(kThroughLastAxis)) {
    Shape merged(shape.begin(), shape.begin() + axis + 1);
    for (int later = axis + 1; later < data.rank(); ++later) merged[axis] *= shape[later];
    data = lowering.reshaped(data, merged);
  }
  data = lowering.packed(data);
  const Operand result = lowering.allocate(data.layout);
  lowering.emit({data}, result, [split = split_around(data.layout, axis)](const Target& target) {
    return Kernel{
        [=](const KernelArguments& at) { softmax_axis(split, at.input(), at.output(), target); }};
  });
  return {lowering.reshaped(result, shape)};
}

void lift_softmax(Node& node, Graph& /*graph*/, int opset) {
  if (opset >= 13) return;
  node.attributes.entries.try_emplace("axis", int64_t{1});
  node.attributes.entries[kThroughLastAxis] = int64_t{1};
}

}  // namespace

std::vector<Operator> normalization_operators() {
  // momentum bears only on training.
  return {{"BatchNormalization",
           5,
           {"epsilon", "momentum", "training_mode"},
           lower_batch_norm,
           lift_batch_norm},
          {"Softmax", 1, {"axis", kThroughLastAxis}, lower_softmax, lift_softmax}};
}

}  // namespace assay
