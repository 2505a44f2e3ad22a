#include "engine/rewrites/rounded_residuals.h"

#include "engine/ops/weighted_layer.h"

namespace assay {

std::map<ValueId, RoundedResidual> find_rounded_residuals(const Graph& planned) {
  std::map<ValueId, const Node*> layers;  // By their sums.
  std::map<ValueId, RoundedResidual> found;
  for_each_node(planned.nodes, [&](const Node& node) {
    if (node.plan.residual && node.op == "Conv" && node.input(kResidualInput) == kNoValue &&
        planned.constant(node.input(1)) != nullptr)
      layers[node.outputs[0]] = &node;
    if (!node.is_one_of({"Add", "Sum"}) || node.inputs.size() != 2) return;
    for (const size_t side : {0, 1}) {
      const auto layer = layers.find(node.inputs[side]);
      if (layer == layers.end()) continue;
      const Node& conv = *layer->second;
      const Tensor& weights = *planned.constant(conv.input(1));
      const std::vector<float>& factors = conv.plan.residual->factors;
      if (!factors.empty() && (weights.rank() == 0 || std::ssize(factors) != weights.shape()[0]))
        refuse("{}: its plan does not have a residual's factor for each channel", conv.label());
      found.insert({node.outputs[0], {1 - side, *conv.plan.residual, weights.rank() - 2}});
    }
  });
  return found;
}

}  // namespace assay
