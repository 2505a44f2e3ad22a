#include "experiments/studies/conv/conv_result.h"

#include <algorithm>
#include <cmath>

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
  switch (chooser) {
    case ConvChooser::CostModel:
      return "cost model";
    case ConvChooser::HintsRule:
      return "hints' rule";
    case ConvChooser::FixedRule:
      return "fixed rule";
  }
  return {};
}

}  // namespace assay
