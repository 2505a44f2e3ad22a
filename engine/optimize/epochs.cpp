#include "engine/optimize/descent.h"

namespace assay::optimize {
namespace {

// Momentum of 0.9 takes about this many steps to show whether a rate is too high.
constexpr int64_t kFullBatchEpoch = 10;
constexpr double kRateGrowth = 1.2;
// By then the rate has fallen by 10¹².
constexpr int kMostFailedEpochs = 40;

}  // namespace

void run_epochs(Descent& descent, double rate, const StepRule& rule) {
  const bool sampled = descent.batches() > 1;
  const int64_t steps = sampled ? descent.batches() : kFullBatchEpoch;
  Point anchor = descent.start();
  Point point;
  for (int failures = 0; failures < kMostFailedEpochs;) {
    point = anchor;
    for (int64_t taken = 1; taken <= steps; ++taken) {
      if (!descent.active()) return;
      rule.step(point.position, point.gradient, rate);
      if (sampled && taken < steps) {
        descent.estimate_gradient(anchor, point.position, point.gradient);
      } else {
        descent.evaluate(point);
        if (std::isinf(point.value)) break;
      }
    }
    if (point.value <= anchor.value + anchor.rounding()) {
      std::swap(anchor, point);
      rate *= kRateGrowth;
      failures = 0;
    } else {
      rule.restart(anchor.position);
      rate /= 2;
      ++failures;
    }
  }
}

double mini_batch_rate(const Descent& descent) {
  // A scaled row's squared norm averages the number of variables, and a batch divides its effect.
  const double noise = static_cast<double>(descent.start().position.size()) / descent.batch_rows();
  return 0.5 / (1 / descent.first_step(descent.start()) + noise);
}

}  // namespace assay::optimize
