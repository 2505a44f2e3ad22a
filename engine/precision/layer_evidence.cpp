#include "assay/precision/layer_evidence.h"

#include <algorithm>
#include <cmath>

namespace assay {

double cost_of(const PrecisionCandidate& candidate) {
  return candidate.time ? candidate.time->median_ms : candidate.bitops;
}

const PrecisionCandidate& LayerEvidence::best(Scheme scheme) const {
  return *std::ranges::min_element(candidates, {}, [scheme](const PrecisionCandidate& candidate) {
    return std::pair(candidate.scheme != scheme, cost_of(candidate));
  });
}

double LayerEvidence::gain() const {
  return cost_of(best(Scheme::Fp32)) - cost_of(best(Scheme::Int8));
}

double LayerEvidence::gain_noise() const {
  return std::hypot(best(Scheme::Fp32).time.value_or(Timing{}).noise_ms,
                    best(Scheme::Int8).time.value_or(Timing{}).noise_ms);
}

}  // namespace assay
