#pragma once

#include <functional>
#include <span>
#include <string>

#include "assay/skeleton/samples.h"
#include "engine/precision/loss/loss_table.h"

namespace assay {

/// What LossMetric::Custom measures, such as a word error rate. It judges all of a sample's outputs
/// together, and 1 stands for wholly wrong.
struct CustomLoss {
  std::string name;
  /// One sample's error and weight, from a plan's outputs and the original's. The loss is the ratio
  /// of their sums. Called from several threads at once.
  std::function<LossTerm(std::span<const Tensor> actual, std::span<const Tensor> original,
                         const Sample& sample)>
      term;
};

}  // namespace assay
