#pragma once

#include <string>
#include <vector>

#include "assay/precision/loss_meter.h"
#include "assay/precision/recommendation.h"

namespace assay {

/// What an analysis measured of one Conv, MatMul or Gemm.
struct LayerEvidence {
  NodeId id = 0;
  std::string name{};
  std::string op{};
  int64_t macs = 0;             ///< For the average sample, where only some take its branch.
  std::string int8_obstacle{};  ///< Why it has no int8 candidate; empty if it has one.
  Quantization input{};
  std::vector<PrecisionCandidate> candidates{};
  MeasuredLoss sensitivity{};  ///< With this layer alone in int8.
  std::optional<TensorCharacteristics> weights{};

  /// The cheapest candidate of a scheme that the layer has; the first among equals.
  const PrecisionCandidate& best(Scheme scheme) const;
  /// What int8 saves, in milliseconds or bitops. Negative where it costs more.
  double gain() const;
  /// The standard error of the gain.
  double gain_noise() const;
};

/// Milliseconds if it was timed, and else bitops.
double cost_of(const PrecisionCandidate& candidate);

}  // namespace assay
