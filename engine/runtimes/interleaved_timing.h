#pragma once

#include <functional>

#include "assay/core/timing.h"
#include "assay/runtimes/runtime.h"
#include "engine/skeleton/routes.h"

namespace assay {

/// A plan beside the user's untouched file.
struct Speed {
  Timing time{};
  Timing original{};
  /// The median over repetitions of the original's time over the plan's. Unlike the ratio of the
  /// two medians, it holds in a short run during which the machine changes speed.
  double speedup = 1;
  double noise = 0;       ///< Its standard error.
  int64_t bytes = 0;      ///< Of the plan's file, if the runtime loads one.
  std::string refusal{};  ///< Why the runtime would not run it; then there are no figures.
  /// If it was profiled: with a time for each repetition, summed over the routes.
  std::vector<KernelProfile> kernels{};
  /// A decoder's prompt and new token, apart. Empty for any other model.
  std::vector<PhaseSpeed> phases{};

  /// That of the untouched file, from the same timing.
  Speed of_original() const;
};

/// Repetitions go on until there are the fewest, and either the time is up or every plan's noise is
/// small.
struct TimingEffort {
  int fewest_repetitions = 5;
  double duration_ms = 0;
  double small_noise = 0;  ///< As a share of the speed-up.
  bool profiles = false;
  /// How often it is all done, each time with new sessions. Two sessions of one small file can
  /// differ by a fifth, by where their memory and threads happen to lie.
  int rounds = 1;
};

/// Times plans on one sample of each route, weighted by the route's share. As many as fit in memory
/// are loaded at once, and alternate with the untouched file, so that noise hits all alike. Throws
/// InputError if the runtime refuses that file. `original` may be a session of it that is loaded
/// already.
std::vector<Speed> time_interleaved(Runtime& runtime, const RuntimeModel& model,
                                    std::span<const Route> routes, std::span<const Plan> plans,
                                    const TimingEffort& effort, const Monitor& monitor,
                                    const std::shared_ptr<Session>& original = {});

/// The same for another file, which takes the same inputs, in place of a plan.
Speed time_other_model(Runtime& runtime, const RuntimeModel& original, const RuntimeModel& other,
                       std::span<const Route> routes, const TimingEffort& effort,
                       const Monitor& monitor);

/// The untouched file, which has run once. So that InputError comes before any long work.
std::shared_ptr<Session> load_original(Runtime& runtime, const RuntimeModel& model,
                                       std::span<const Route> routes, const Monitor& monitor);

}  // namespace assay
