#pragma once

#include "engine/ops/operator.h"

namespace assay {

/// A loop along the first axis of some sequences, which carries states from iteration to iteration.
struct Scan {
  Operands sequences;  ///< Of one length, which is not 0.
  Operands states;     ///< Before the first iteration. All are float32, and of one shape.
  Operands fixed;      ///< The same in every iteration.
  /// Lowers one iteration, and returns the new states. Its inputs are a slice of each sequence,
  /// then the states, then the fixed operands.
  std::function<Operands(Lowering&)> iteration;
};

/// Adds one step that runs the whole loop, so that compiling costs the same for any length.
/// Returns the value of each state after every iteration, along a new first axis.
Operands emit_scan(Lowering& lowering, const Scan& scan);

}  // namespace assay
