#include "assay/precision/sensitivity.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace assay {
namespace {

// A count of operations and not a time, so that the result does not depend on the machine.
constexpr double kSensitivityMacs = 6e11;
// Each layer takes about six trials, which on average run half of the model.
constexpr double kModelRunsPerLayer = 3;
constexpr size_t kFewestProbes = 8;
constexpr size_t kMostProbes = 256;
// A narrower range is tried if the histogram promises it this share of the error, and kept if at
// the outputs it leaves that share. Clipping is a risk that few samples show little of.
constexpr double kPromisingShare = 0.8;
constexpr double kProvenShare = 0.75;
// Squared losses below this are not worth a trial.
constexpr double kUnnoticedError = 1e-8;

std::vector<size_t> probe_samples(std::span<const LayerEvidence> layers, size_t samples) {
  double macs = 1;
  for (const LayerEvidence& layer : layers) macs += static_cast<double>(layer.macs);
  const double affordable =
      kSensitivityMacs / (macs * kModelRunsPerLayer * static_cast<double>(layers.size()));
  return evenly_spread(samples,
                       std::clamp(static_cast<size_t>(affordable), kFewestProbes, kMostProbes));
}

double total_error(const LayerEffect& effect) {
  return std::accumulate(effect.at_outputs.errors.begin(), effect.at_outputs.errors.end(), 0.0);
}

// `best` is what `trial` gives with the value's present method.
void choose_method(RoundedValue& value, LayerEffect& best,
                   const std::function<LayerEffect()>& trial) {
  const Histogram& histogram = value.histogram;
  const double widest_error = histogram.rounding_error(histogram.span);
  for (const RangeMethod method : {RangeMethod::Mse, RangeMethod::Percentile}) {
    if (total_error(best) < kUnnoticedError ||
        histogram.rounding_error(histogram.range(method)) >= kPromisingShare * widest_error) {
      continue;
    }
    const RangeMethod before = std::exchange(value.method, method);
    LayerEffect effect = trial();
    if (total_error(effect) < kProvenShare * total_error(best)) {
      best = std::move(effect);
    } else {
      value.method = before;
    }
  }
}

}  // namespace

void measure_sensitivities(QuantizedModel& model, std::span<LayerEvidence> layers, LossMeter& meter,
                           const Target& target, const Monitor& monitor) {
  if (layers.empty()) return;
  const std::vector<size_t> probes = probe_samples(layers, meter.samples().size());
  // The first layer that rounds a value settles it, so that no measurement goes out of date.
  std::vector<bool> is_settled(model.values.size());
  for (size_t index = 0; index < layers.size(); ++index) {
    monitor.report("Measuring each node's effect on the outputs",
                   static_cast<double>(index) / static_cast<double>(layers.size()));
    LayerEvidence& layer = layers[index];
    if (!layer.int8_obstacle.empty()) continue;
    Downstream downstream(meter, layer.id, probes, target, monitor);
    const auto trial = [&](Scheme scheme) {
      return downstream.try_plan(model.node_plan(index, scheme), monitor);
    };
    for (const Scheme scheme : {Scheme::Int16, Scheme::Dynamic, Scheme::Int8}) {
      layer.effects[scheme] = trial(scheme);
    }
    for (const auto& value :
         {std::optional(model.layers[index].input), model.layers[index].output}) {
      if (!value || is_settled[*value]) continue;
      is_settled[*value] = true;
      choose_method(model.values[*value], layer.effects[Scheme::Int8],
                    [&] { return trial(Scheme::Int8); });
    }
  }
}

}  // namespace assay
