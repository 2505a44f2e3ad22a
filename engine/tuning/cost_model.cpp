#include "engine/tuning/cost_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "engine/kernels/drivers/vector_path.h"

namespace assay {
namespace {

// What each kind of work costs, in vector multiply-adds. docs/kernels.md says how they were fitted.
constexpr double kResultCost = 5.6;
constexpr double kCopyCost = 10;
constexpr double kPieceCost = 21;
constexpr double kTransformCost = 1.1;
constexpr double kFourierCost = 0.6;
constexpr double kStreamedByteCost = 0.11;
/// Two 16-bit products in a step take a multiplication and an addition.
constexpr double kWidenedStepCost = 1.7;
/// Whatever the layer's size: its code and tables start out of the caches.
constexpr double kCallCost = 70'000;
/// A guess from the instruction's rate, not fitted. It only keeps AMX's products ahead of
/// Winograd's.
constexpr double kTileStepCost = 0.4;

double step_cost(Scheme scheme, const ConvolutionMethod& method, const Target& target) {
  if (!is_quantized(scheme)) return 1;
  if (!multiplies_integers(scheme, 8) ||
      vector_path(target).int8_product.encoding != Encoding::Uint8)
    return kWidenedStepCost;
  return target.isa == Isa::Amx && method.algorithm != ConvolutionAlgorithm::Winograd
             ? kTileStepCost
             : 1;
}

}  // namespace

double predict_ms(const ConvolutionGeometry& geometry, Scheme scheme,
                  const ConvolutionMethod& method, const Target& target,
                  const ConvolutionPerformanceHints& hints) {
  const ConvolutionWork work = convolution_work(geometry, scheme, method, target);
  const double steps = step_cost(scheme, method, target) * work.product_steps +
                       kResultCost * work.result_vectors + kCopyCost * work.copied_vectors +
                       kPieceCost * work.pieces + kTransformCost * work.transform_steps +
                       kFourierCost * work.fourier_steps + kStreamedByteCost * work.streamed_bytes +
                       kCallCost;
  const auto step_operations = static_cast<double>(2 * vector_lanes(target) * target.threads);
  const double compute_ms = steps * step_operations / (hints.compute_throughput * 1e6);
  const double memory_ms = work.weight_bytes / (hints.memory_bandwidth * 1e6);
  // Weights are fetched while products run. Of the norms of the two, the fourth chose best.
  return std::sqrt(std::hypot(compute_ms * compute_ms, memory_ms * memory_ms));
}

ConvolutionMethod predict_method(const ConvolutionGeometry& geometry, Scheme scheme,
                                 const Target& target, const ConvolutionPerformanceHints& hints,
                                 ConvolutionAlgorithm wanted) {
  std::vector<ConvolutionMethod> methods = candidate_methods(geometry, scheme);
  if (std::ranges::count(methods, wanted, &ConvolutionMethod::algorithm) > 0) {
    std::erase_if(methods,
                  [&](const ConvolutionMethod& method) { return method.algorithm != wanted; });
  }
  std::vector<double> times_ms(methods.size());
  std::ranges::transform(methods, times_ms.begin(), [&](const ConvolutionMethod& method) {
    return predict_ms(geometry, scheme, method, target, hints);
  });
  return methods[std::ranges::min_element(times_ms) - times_ms.begin()];
}

bool im2col_is_direct(const ConvolutionGeometry& geometry, Scheme scheme, const Target& target) {
  const auto counts = [&](ConvolutionAlgorithm algorithm) {
    const ConvolutionWork work = convolution_work(geometry, scheme, {algorithm}, target);
    return std::array{work.product_steps, work.copied_vectors, work.pieces, work.weight_bytes};
  };
  return geometry.taps() == 1 &&
         counts(ConvolutionAlgorithm::Im2col) == counts(ConvolutionAlgorithm::Direct);
}

std::vector<ConvolutionAlgorithm> rank_algorithms(const ConvolutionGeometry& geometry,
                                                  Scheme scheme, const Target& target) {
  // The model is seldom wrong by more than this.
  constexpr double kMargin = 2;
  const ConvolutionPerformanceHints hints = ConvolutionPerformanceHints::typical(target);
  const double call_ms = predict_ms({.batch = 0}, scheme, {}, target, hints);
  std::multimap<double, ConvolutionAlgorithm> by_time;
  for (const ConvolutionMethod& method : candidate_methods(geometry, scheme)) {
    by_time.emplace(predict_ms(geometry, scheme, method, target, hints) - call_ms,
                    method.algorithm);
  }
  std::vector<ConvolutionAlgorithm> ranked;
  for (const auto& [time_ms, algorithm] : by_time) {
    const bool is_new = std::ranges::find(ranked, algorithm) == ranked.end();
    if (is_new && time_ms <= kMargin * by_time.begin()->first) ranked.push_back(algorithm);
  }
  if (im2col_is_direct(geometry, scheme, target)) std::erase(ranked, ConvolutionAlgorithm::Im2col);
  return ranked;
}

}  // namespace assay
