#include "assay/quantize/idle_inputs.h"

#include <algorithm>

namespace assay {

std::vector<std::string> idle_inputs_behind(const Calibration& calibration,
                                            const Monitor& monitor) {
  const Graph& graph = calibration.model.graph();
  std::vector<std::string> behind(graph.values.size());
  if (calibration.samples.size() < 2) return behind;
  const std::vector<Tensor> first = calibration.samples[0].inputs();
  std::vector<size_t> idle;
  for (size_t index = 0; index < first.size(); ++index) {
    // One number is a setting, such as a threshold.
    if (is_floating(first[index].dtype()) && first[index].size() > 1) idle.push_back(index);
  }
  for (const Sample& sample : calibration.samples.subspan(1)) {
    if (idle.empty()) return behind;
    monitor.check();
    const std::vector<Tensor> inputs = sample.inputs();
    std::erase_if(idle, [&](size_t index) {
      return inputs[index].contiguous().bytes() != first[index].contiguous().bytes();
    });
  }
  for (const size_t index : idle)
    behind[graph.inputs[index].value] = graph.values[graph.inputs[index].value].name;
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    if (node.reads_only_shapes()) return;
    for (const ValueId input : node.reads()) {
      for (const ValueId output : node.outputs) {
        if (output != kNoValue && behind[output].empty()) behind[output] = behind[input];
      }
    }
  });
  return behind;
}

}  // namespace assay
