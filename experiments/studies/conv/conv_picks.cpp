#include "experiments/studies/conv/conv_picks.h"

#include <algorithm>

#include "assay/tuning/convolution_selector.h"
#include "engine/tuning/cost_model.h"

namespace assay {

void make_picks(ConvLayer& layer, Scheme scheme, const Target& target,
                const ConvolutionPerformanceHints& hints) {
  const auto by_rule = [&](const ConvolutionPerformanceHints& rule) {
    return ConvolutionRule(rule).choose(layer.geometry, scheme, ConvolutionAlgorithm::Auto, target);
  };
  layer.picks[ConvChooser::CostModel] = {predict_method(layer.geometry, scheme, target, hints)};
  layer.picks[ConvChooser::HintsRule] = {by_rule(hints)};
  // A saved result keeps the pick of the build that made it.
  layer.picks.try_emplace(ConvChooser::FixedRule, ConvPick{by_rule({})});
}

void price_picks(ConvLayer& layer, Scheme scheme, const Target& target,
                 const ConvolutionPerformanceHints& hints) {
  const auto predicted_ms = [&](const ConvolutionMethod& method) {
    return predict_ms(layer.geometry, scheme, method, target, hints);
  };
  layer.predicted_ms.resize(layer.tuning.trials.size());
  std::ranges::transform(layer.tuning.trials, layer.predicted_ms.begin(), predicted_ms,
                         &MethodTrial::method);
  for (auto& [chooser, pick] : layer.picks) {
    if (const MethodTrial* trial = layer.tuning.find(pick.method)) {
      pick.time_ms = trial->time.median_ms;
      continue;
    }
    const MethodTrial* nearest = layer.tuning.best(pick.method.algorithm);
    if (nearest == nullptr) nearest = layer.chosen();
    // What was not timed is not taken to beat what was.
    const double ratio = std::max(1.0, predicted_ms(pick.method) / layer.predicted_ms_of(*nearest));
    pick = {pick.method, nearest->time.median_ms * ratio, true};
  }
}

ConvResult with_hints(ConvResult result, const ConvolutionPerformanceHints& hints) {
  hints.validate();
  const Target target = target_of(
      {.threads = result.provenance.threads, .isa = kIsaNames.parse(result.provenance.isa)});
  const auto pick_again = [&](std::vector<ConvLayer>& layers) {
    for (ConvLayer& layer : layers) {
      make_picks(layer, result.scheme, target, hints);
      price_picks(layer, result.scheme, target, hints);
    }
  };
  result.hints = hints;
  pick_again(result.layers);
  if (result.map) pick_again(result.map->cells);
  return result;
}

}  // namespace assay
