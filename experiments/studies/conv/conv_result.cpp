#include "experiments/studies/conv/conv_result.h"

#include <algorithm>
#include <cmath>

#include "assay/tuning/convolution_selector.h"
#include "engine/tuning/cost_model.h"

namespace assay {

double ConvLayer::regret(ConvChooser chooser) const {
  return picks.at(chooser).time_ms / chosen()->time.median_ms;
}

double ConvLayer::predicted_ms_of(const MethodTrial& trial) const {
  return predicted_ms.at(&trial - tuning.trials.data());
}

double ConvLayer::gflops(const MethodTrial& trial) const {
  return 2 * static_cast<double>(geometry.macs()) / trial.time.median_ms / 1e6;
}

int64_t ConvResult::timed_layers() const {
  return std::ranges::count_if(layers, [](const ConvLayer& layer) { return layer.chosen(); });
}

double ConvResult::total_ms() const {
  double total = 0;
  for (const ConvLayer& layer : layers) {
    if (const MethodTrial* chosen = layer.chosen()) total += chosen->time.median_ms;
  }
  return total;
}

ConvStanding ConvResult::standing(ConvChooser chooser) const {
  ConvStanding standing;
  double log_regret = 0;
  for (const ConvLayer& layer : layers) {
    if (layer.chosen() == nullptr) continue;
    const ConvPick& pick = layer.picks.at(chooser);
    log_regret += std::log(layer.regret(chooser));
    standing.total_ms += pick.time_ms;
    standing.best_picks += pick.method.algorithm == layer.chosen()->method.algorithm;
    standing.estimated = standing.estimated || pick.estimated;
  }
  standing.regret = std::exp(log_regret / std::max(1.0, static_cast<double>(timed_layers())));
  return standing;
}

double ConvResult::intensity(const ConvLayer& layer) const {
  const ConvolutionGeometry& sizes = layer.geometry;
  const int64_t activations =
      sizes.input_pixels() * sizes.in_channels + sizes.output_pixels() * sizes.out_channels;
  const int64_t weights = sizes.out_channels * sizes.group_inputs() * sizes.taps();
  const int64_t bytes = activations * int64_t{sizeof(float)} + weights * scheme_bits(scheme) / 8;
  return 2 * static_cast<double>(sizes.macs()) / static_cast<double>(bytes);
}

double ConvResult::roof_gflops(double intensity) const {
  return std::min(hints->compute_throughput, hints->memory_bandwidth * intensity);
}

double ConvResult::roofline_share(const ConvLayer& layer, const MethodTrial& trial) const {
  return layer.gflops(trial) / roof_gflops(intensity(layer));
}

std::string_view title_of(ConvChooser chooser) {
  constexpr std::array kTitles{"cost model", "hints' rule", "fixed rule"};
  return kTitles.at(static_cast<size_t>(chooser));
}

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
