#include "assay/tuning/performance_hints.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "assay/tuning/layer_sizes.h"
#include "assay/tuning/tuner.h"
#include "engine/core/resource_limits.h"
#include "engine/tuning/trial_layer.h"

namespace assay {
namespace {

// A peak is found from as many runs as fit in this time.
constexpr double kPeakSearchMs = 400;
// Under a millisecond's worth, so that on a busy machine some reads are not interrupted.
constexpr size_t kBytesPerThreadAndRead = size_t{8} << 20;
constexpr size_t kMostBandwidthBytes = size_t{1} << 30;

// The crossovers are those of a layer of middling size.
constexpr int64_t kProbeChannels = 48;
constexpr int64_t kProbeImageSide = 48;
constexpr auto kProbeKernelSides = std::to_array<int64_t>({3, 5, 7, 9, 11, 15});
constexpr double kProbeBudgetMs = 150;

std::vector<double> repeat_runs(const std::function<double()>& run_ms, const Monitor& monitor) {
  run_ms();
  const Stopwatch stopwatch;
  std::vector<double> runs_ms;
  do {
    monitor.check();
    runs_ms.push_back(run_ms());
  } while (stopwatch.elapsed_ms() < kPeakSearchMs);
  return runs_ms;
}

double measure_bandwidth_gbps(const Target& target, const Monitor& monitor) {
  // So much that the share which stays in the caches hardly counts.
  const size_t all =
      std::min(4 * bytes_that_flush_caches(target.threads), memory_cap(kMostBandwidthBytes));
  const size_t bytes = std::min(all, kBytesPerThreadAndRead * target.threads);
  CacheSweeper sweeper(target.threads);
  sweeper.reserve(all, monitor);
  sweeper.sweep(all);
  const auto sweep_ms = [&] {
    const Stopwatch stopwatch;
    sweeper.sweep(bytes);
    return stopwatch.elapsed_ms();
  };
  const Timing timing = Timing::of(undisturbed(repeat_runs(sweep_ms, monitor)));
  return static_cast<double>(bytes) / timing.median_ms / 1e6;
}

// A product whose operands stay in each core's own cache, and fill whole register tiles.
double measure_throughput_gops(const Target& target, const Monitor& monitor) {
  constexpr int64_t kChannels = 192;
  constexpr int64_t kRowsPerThread = 768;
  const ConvolutionGeometry product = with_outputs(
      {1, kChannels, kChannels, 1, {.width = {.input = kRowsPerThread * target.threads}}});
  TrialLayer layer(product, kOriginalScheme, target, 1);
  const Convolution convolution = layer.prepare({ConvolutionAlgorithm::Direct});
  const std::vector<double> runs_ms =
      repeat_runs([&] { return layer.time_run_ms(convolution); }, monitor);
  return 2 * static_cast<double>(product.macs()) / std::ranges::min(runs_ms) / 1e6;
}

// The tuning of the probe layer, by kernel side.
using Probes = std::map<int64_t, LayerTuning>;

double probe_ms(const LayerTuning& tuning, ConvolutionAlgorithm algorithm) {
  const MethodTrial* best = tuning.best(algorithm);
  // The rule runs Direct where the algorithm does not apply.
  if (best == nullptr) best = tuning.best(ConvolutionAlgorithm::Direct);
  return best->rejected ? HUGE_VAL : best->time.median_ms;
}

void fit_rule(const Probes& probes, ConvolutionPerformanceHints& hints) {
  hints.small_kernel_algorithm = probes.begin()->second.best()->method.algorithm;
  hints.large_kernel_algorithm = probes.rbegin()->second.best()->method.algorithm;

  hints.winograd_threshold = 1;
  for (const auto& [side, tuning] : probes) {
    if (probe_ms(tuning, ConvolutionAlgorithm::Winograd) >=
        probe_ms(tuning, ConvolutionAlgorithm::Direct)) {
      break;
    }
    hints.winograd_threshold = side;
  }

  // Down from the largest kernel, for as long as the large-kernel algorithm is ahead.
  std::vector<TileSize> tiles;
  for (auto probe = probes.rbegin(); std::next(probe) != probes.rend(); ++probe) {
    const auto& [side, tuning] = *probe;
    const bool gives_way = hints.small_kernel_algorithm == ConvolutionAlgorithm::Winograd &&
                           side > hints.winograd_threshold;
    const auto small = gives_way ? ConvolutionAlgorithm::Direct : hints.small_kernel_algorithm;
    if (probe_ms(tuning, hints.large_kernel_algorithm) > probe_ms(tuning, small)) break;
    hints.fft_threshold = side;
    if (const MethodTrial* fft = tuning.best(ConvolutionAlgorithm::FftBased)) {
      tiles.push_back(fft->method.tile);
    }
  }
  std::ranges::sort(tiles, {}, [](const TileSize& tile) { return tile.height * tile.width; });
  if (!tiles.empty()) hints.tile_size = tiles[tiles.size() / 2];
}

}  // namespace

ConvolutionPerformanceHints ConvolutionPerformanceHints::typical(const Target& target) {
  // Two multiply-adds a cycle at 3 GHz, or half of that where they are not fused.
  const double gops_per_lane = target.isa == Isa::Portable ? 6 : 12;
  // One core cannot fill the memory bus, and many must share it.
  constexpr double kOneCoreGbps = 18;
  ConvolutionPerformanceHints hints;
  hints.compute_throughput =
      gops_per_lane * static_cast<double>(vector_lanes(target) * target.threads);
  hints.memory_bandwidth = kOneCoreGbps * std::sqrt(target.threads);
  return hints;
}

void ConvolutionPerformanceHints::validate() const {
  const auto require_positive = [](std::string_view field, auto value) {
    if (value > 0 && std::isfinite(value)) return;
    refuse("the hint {} is {}, and must be positive and finite", field, value);
  };
  require_positive("fft_threshold", fft_threshold);
  require_positive("winograd_threshold", winograd_threshold);
  require_positive("tile_size", std::min(tile_size.height, tile_size.width));
  require_positive("memory_bandwidth", memory_bandwidth);
  require_positive("compute_throughput", compute_throughput);
}

ConvolutionPerformanceHints ConvolutionPerformanceHints::measure(const Target& target,
                                                                 const Monitor& monitor) {
  ConvolutionPerformanceHints hints;
  with_threads(target.threads, [&] {
    monitor.report("Measuring the memory's bandwidth", 0);
    hints.memory_bandwidth = measure_bandwidth_gbps(target, monitor);
    monitor.report("Measuring the peak throughput", 0.15);
    hints.compute_throughput = measure_throughput_gops(target, monitor);

    ConvolutionTuner tuner(target, hints);
    Probes probes;
    for (const int64_t side : kProbeKernelSides) {
      monitor.report("Measuring the crossovers",
                     0.25 + 0.75 * static_cast<double>(probes.size()) / kProbeKernelSides.size());
      probes[side] = tuner.tune(square_layer(side, kProbeChannels, kProbeImageSide),
                                kOriginalScheme, {.budget_ms = kProbeBudgetMs}, monitor);
    }
    fit_rule(probes, hints);
  });
  return hints;
}

}  // namespace assay
