#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "assay/core/cpu.h"
#include "assay/core/parallel.h"

namespace assay {

class MethodChooser;
struct VectorPath;

/// What a kernel is prepared for. Its results depend on `isa` by rounding only, and not at all
/// on `threads`.
struct Target {
  /// The vector path. Choose a slower one to see how an older CPU would do. One that this CPU
  /// lacks is refused.
  Isa isa = best_isa();

  /// The most that a kernel uses; small ones use fewer. Use 1 when you run many requests at once on
  /// threads of your own, which gives more throughput and a longer latency.
  int threads = available_threads();
  /// Micro-kernels to use in place of those of `isa`, as tests do to run an emulated path.
  const VectorPath* path = nullptr;

  /// Chooses each convolution's algorithm, where the plan leaves that open, when a skeleton is
  /// compiled. Null means the cost model, which needs no timing. A ConvolutionSelector follows what
  /// ConvolutionTuner has measured on this machine.
  std::shared_ptr<const MethodChooser> chooser{};

  /// If set, each random operator draws the same numbers in every run, so that two runs can be
  /// compared. Otherwise each run draws new ones.
  std::optional<uint64_t> noise_seed{};
};

}  // namespace assay
