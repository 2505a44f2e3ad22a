#include "assay/tuning/layer_tuning.h"

#include <algorithm>
#include <utility>

namespace assay {

const MethodTrial* LayerTuning::best(ConvolutionAlgorithm algorithm) const {
  const auto rank = [](const MethodTrial& trial) {
    return std::pair(trial.rejected, trial.rejected ? trial.error : trial.time.median_ms);
  };
  const MethodTrial* best = nullptr;
  for (const MethodTrial& trial : trials) {
    if (algorithm != ConvolutionAlgorithm::Auto && trial.method.algorithm != algorithm) continue;
    if (best == nullptr || rank(trial) < rank(*best)) best = &trial;
  }
  return best;
}

const MethodTrial* LayerTuning::find(const ConvolutionMethod& method) const {
  const auto found = std::ranges::find(trials, method, &MethodTrial::method);
  return found == trials.end() ? nullptr : &*found;
}

std::string layer_key(const ConvolutionGeometry& geometry, Scheme scheme) {
  std::string key = fmt::format("{} n{} c{} k{} g{}{}", kSchemeNames.name(scheme), geometry.batch,
                                geometry.in_channels, geometry.out_channels, geometry.groups,
                                geometry.transposed ? " transposed" : "");
  for (const WindowAxis& axis : {geometry.depth, geometry.window.height, geometry.window.width}) {
    key += fmt::format(" {},{},{},{},{},{},{}", axis.input, axis.output, axis.kernel, axis.stride,
                       axis.dilation, axis.pad_begin, axis.pad_end);
  }
  return key;
}

std::string describe_method(const ConvolutionMethod& method) {
  const std::string_view name = kConvolutionAlgorithmNames.name(method.algorithm);
  if (method.tile == TileSize{}) return std::string(name);
  return fmt::format("{} {}×{}", name, method.tile.height, method.tile.width);
}

}  // namespace assay
