#include "assay/precision/layer_evidence.h"

#include <cmath>

namespace assay {

double cost_of(const PrecisionCandidate& candidate) {
  return candidate.time ? candidate.time->median_ms : candidate.bitops;
}

const PrecisionCandidate& LayerEvidence::best(Scheme scheme) const {
  const PrecisionCandidate* cheapest = nullptr;
  for (const PrecisionCandidate& candidate : candidates) {
    if (candidate.scheme != scheme) continue;
    if (cheapest == nullptr || cost_of(candidate) < cost_of(*cheapest)) cheapest = &candidate;
  }
  if (cheapest == nullptr) throw Error("the layer has no candidate in that scheme");
  return *cheapest;
}

double LayerEvidence::noise(Scheme one, Scheme other) const {
  const auto of = [&](Scheme scheme) { return best(scheme).time.value_or(Timing{}).noise_ms; };
  return std::hypot(of(one), of(other));
}

}  // namespace assay
