#pragma once

#include <functional>

#include "assay/optimize/descent.h"

namespace assay::optimize {

/// An update that needs only a gradient, however noisy, and a learning rate.
struct StepRule {
  std::function<void(Vector& position, const Vector& gradient, double rate)> step;
  /// Forgets any momentum, because the position has been put back to this one.
  std::function<void(const Vector& position)> restart = [](const Vector&) {};
};

/// Applies `rule` an epoch at a time: once for each mini-batch, or ten times with full batches.
/// An epoch that lowers the objective raises the rate. Any other is undone, and halves it.
void run_epochs(Descent& descent, double rate, const StepRule& rule);

/// A rate at which plain mini-batch steps should be stable.
double mini_batch_rate(const Descent& descent);

}  // namespace assay::optimize
