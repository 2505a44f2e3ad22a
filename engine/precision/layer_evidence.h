#pragma once

#include <map>
#include <string>
#include <vector>

#include "assay/precision/downstream.h"
#include "assay/precision/recommendation.h"

namespace assay {

/// A scheme for each of an analysis's layers.
using Selection = std::vector<Scheme>;

/// What an analysis measured of one Conv, ConvTranspose, MatMul or Gemm.
struct LayerEvidence {
  NodeId id = 0;
  std::string name{};
  std::string op{};
  int64_t macs = 0;             ///< For the average sample, where only some take its branch.
  std::string int8_obstacle{};  ///< Why it has only fp32 candidates; empty if it has more.
  std::vector<PrecisionCandidate> candidates{};
  /// With this layer alone in each scheme.
  std::map<Scheme, LayerEffect> effects{{Scheme::Fp32, {}}};
  std::optional<TensorCharacteristics> weights{};
  std::optional<RoundingReport> rounding{};

  /// The cheapest candidate of a scheme that the layer has; the first among equals.
  const PrecisionCandidate& best(Scheme scheme) const;
  const MeasuredLoss& sensitivity(Scheme scheme) const { return effects.at(scheme).at_outputs; }
  /// The standard error of the difference between two schemes' costs.
  double noise(Scheme one, Scheme other) const;
};

/// A layer and all that read its output. When each of them is in int8 they pass levels on, and
/// convert nothing.
struct LayerLink {
  std::vector<size_t> layers{};  ///< The writer first.
  bool shares_grid = false;      ///< Whether the value is then also rounded only once.
  double saving_ms = 0;
};

/// Milliseconds if it was timed, and else bitops.
double cost_of(const PrecisionCandidate& candidate);

}  // namespace assay
