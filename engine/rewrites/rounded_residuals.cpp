#include "engine/rewrites/rounded_residuals.h"

#include "engine/ops/weighted_layer.h"

namespace assay {

std::map<ValueId, RoundedResidual> find_rounded_residuals(const Graph& planned) {
  std::map<ValueId, const Node*> layers;  // By their sums.
  std::map<ValueId, RoundedResidual> found;
  for_each_node(planned.nodes, [&](const Node& node) {
    const Tensor* weights = node.op == "Conv" ? planned.constant(node.input(1)) : nullptr;
    if (node.plan.residual && weights != nullptr && weights->rank() > 2) {
      const std::vector<float>& factors = node.plan.residual->factors;
      if (!factors.empty() && std::ssize(factors) != weights->shape()[0])
        refuse("{}: its plan does not have a residual's factor for each channel", node.label());
      if (node.input(kResidualInput) == kNoValue) layers[node.outputs[0]] = &node;
    }
    if (!node.is_one_of({"Add", "Sum"}) || node.inputs.size() != 2) return;
    for (const size_t side : {0, 1}) {
      const auto layer = layers.find(node.inputs[side]);
      if (layer == layers.end()) continue;
      const Node& conv = *layer->second;
      found.insert({node.outputs[0],
                    {1 - side, *conv.plan.residual, planned.constant(conv.input(1))->rank() - 2}});
    }
  });
  return found;
}

}  // namespace assay
