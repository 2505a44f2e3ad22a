#pragma once

#include <memory>

#include "assay/core/cpu.h"
#include "assay/core/parallel.h"

namespace assay {

class MethodChooser;
struct VectorPath;

/// What a kernel is prepared for. Its results depend on `isa` by rounding only, and not at all
/// on `threads`.
struct Target {
  Isa isa = best_isa();
  int threads = available_threads();  ///< The most that a kernel uses; small ones use fewer.
  /// Micro-kernels to use in place of those of `isa`, as tests do to run an emulated path.
  const VectorPath* path = nullptr;
  /// Settles what a plan leaves open when a skeleton is compiled. Null means the cost model.
  std::shared_ptr<const MethodChooser> chooser{};
};

}  // namespace assay
