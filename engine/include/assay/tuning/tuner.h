#pragma once

#include <optional>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/tuning/cache_sweeper.h"
#include "assay/tuning/layer_tuning.h"
#include "assay/tuning/performance_hints.h"

namespace assay {

/// About the weights of ResNet-50, which a layer with no model is taken to run among.
inline constexpr int64_t kLargeModelBytes = 100'000'000;

/// The relative L2 error above which a method is rejected.
double error_limit(Scheme scheme);

/// The runs that other work on the machine did not hold up: those near the fastest.
std::vector<double> undisturbed(std::vector<double> runs_ms);

struct TuningOptions {
  /// What the rest of the model reads between two runs of the layer. So much is swept through the
  /// caches before each run, which takes time. Set it to your model's size: with 0 the weights stay
  /// cached, which flatters Winograd and FFT.
  int64_t other_bytes = kLargeModelBytes;

  /// Methods that are timed whatever the cost model says of them, such as a baseline to compare
  /// with.
  std::vector<ConvolutionMethod> required{};

  /// A tile size is skipped if it is predicted to take this many times as long as its algorithm's
  /// best. Raise it on a machine where the cost model is poor; more methods are then prepared and
  /// timed.
  double tile_margin = 1.6;

  /// About how long the methods that can still win are timed for. Each gets three rounds anyway.
  /// Raise it on a noisy machine, or to separate methods that are within a few percent.
  double budget_ms = 300;

  /// The relative L2 error above which a method is rejected; empty means error_limit(). A lower one
  /// rules out Winograd's larger tiles, which are the fastest and the least exact.
  std::optional<double> max_error{};
  uint64_t seed = 1;
};

/// Times the ways to run a layer against each other, as they would run inside a model.
///
/// In each round the caches are swept, and then each method runs once, in an order that turns from
/// round to round, on an input that has just been written. A method that is clearly behind drops
/// out after the first few rounds. Each one's time is the median of its undisturbed() runs.
class ConvolutionTuner {
 public:
  /// The hints are those of the cost model, which prunes tile sizes. Use the tuner inside
  /// with_threads(), from one thread at a time.
  ConvolutionTuner(const Target& target, const ConvolutionPerformanceHints& hints);

  /// Has a trial of every algorithm that applies. Throws InputError as require_tunable() does, and
  /// Cancelled between two runs if the monitor asks.
  LayerTuning tune(const ConvolutionGeometry& geometry, Scheme scheme,
                   const TuningOptions& options = {}, const Monitor& monitor = {});

  /// Whether `record` has all that tune() would measure, with caches about as cold.
  bool can_reuse(const LayerTuning& record, const ConvolutionGeometry& geometry, Scheme scheme,
                 const TuningOptions& options) const;

 private:
  std::vector<ConvolutionMethod> shortlist(const ConvolutionGeometry& geometry, Scheme scheme,
                                           const TuningOptions& options) const;
  int64_t evicted_bytes(const TuningOptions& options) const;

  Target target_;
  ConvolutionPerformanceHints hints_;
  CacheSweeper sweeper_;
};

}  // namespace assay
