#pragma once

#include "assay/ops/operator.h"

namespace assay {

/// A loop along the first axis of some sequences, which carries states from turn to turn.
struct Scan {
  Operands sequences;  ///< Of one length, which is not 0.
  Operands states;     ///< Before the first turn. All are float32, and of one shape.
  Operands fixed;      ///< The same in every turn.
  /// Lowers one turn, and returns the new states. Its inputs are a slice of each sequence, then
  /// the states, then the fixed operands.
  std::function<Operands(Lowering&)> turn;
};

/// Adds one step that runs the whole loop, so that compiling costs the same for any length.
/// Returns the value of each state after every turn, along a new first axis.
Operands emit_scan(Lowering& lowering, const Scan& scan);

}  // namespace assay
