#include "gui/figures/plan_text.h"

#include <algorithm>
#include <cmath>

#include "assay/precision/loss/loss_format.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

/// The fastest in the original's scheme, which a node's speed-ups are over. Null if none was timed.
const PrecisionCandidate* yardstickOf(const PrecisionRecommendation& choice) {
  const PrecisionCandidate* best = nullptr;
  for (const PrecisionCandidate& candidate : choice.candidates) {
    if (candidate.scheme != kOriginalScheme || !candidate.time) continue;
    if (best == nullptr || candidate.time->median_ms < best->time->median_ms) best = &candidate;
  }
  return best;
}

}  // namespace

QString schemeText(Scheme scheme) { return toText(name_of(scheme)); }

QString speedupText(double speedup, double noise) {
  return std::isfinite(speedup) && std::isfinite(noise) ? toText(format_speedup(speedup, noise))
                                                        : ratioText(speedup);
}

QString speedupText(const PlanPoint& plan) {
  return plan.speedup == 0 ? "refused" : speedupText(plan.speedup, plan.speedup_noise);
}

// Results of the first release record the noise only with the plan's point.
QString speedupText(const PrecisionReport& report) {
  const double noise = report.verdict.speedup_noise;
  return speedupText(report.verdict.speedup, noise > 0 ? noise : report.chosen.speedup_noise);
}

QString speedupText(const PrecisionRecommendation& choice, const PrecisionCandidate& candidate) {
  const PrecisionCandidate* yardstick = yardstickOf(choice);
  if (yardstick == nullptr || yardstick == &candidate || !candidate.time) {
    return ratioText(candidate.speedup_ratio);
  }
  const auto share = [](const Timing& time) { return time.noise_ms / time.median_ms; };
  const double noise = std::hypot(share(*yardstick->time), share(*candidate.time));
  return speedupText(candidate.speedup_ratio, candidate.speedup_ratio * noise);
}

QString speedupText(const PrecisionRecommendation& choice) {
  const PrecisionCandidate* chosen = chosenOf(choice);
  return chosen != nullptr ? speedupText(choice, *chosen) : ratioText(choice.speedup_ratio);
}

QString lossText(const PrecisionCandidate& candidate) {
  return (candidate.loss_is_estimate ? "≈" : "") + percentText(candidate.accuracy_loss);
}

QString lossText(const PrecisionRecommendation& choice) {
  const PrecisionCandidate* chosen = chosenOf(choice);
  return chosen != nullptr ? lossText(*chosen) : percentText(choice.accuracy_loss);
}

QString labelText(const PrecisionCandidate& candidate) {
  return candidate.label.empty() ? schemeText(candidate.scheme) : toText(candidate.label);
}

QString labelText(const PrecisionRecommendation& choice) {
  const PrecisionCandidate* chosen = chosenOf(choice);
  return chosen != nullptr ? labelText(*chosen) : schemeText(choice.scheme);
}

QString algorithmText(const NodeSummary& node, const PrecisionCandidate& candidate,
                      const RuntimeIdentity& runtime) {
  if (!isOwnRuntime(runtime.name) || !node.is_layer()) return {};
  if (!node.op.starts_with("Conv")) return "gemm";
  return toText(kConvolutionAlgorithmNames.name(candidate.algorithm));
}

QString runtimeText(RuntimeIdentity runtime) {
  runtime.cpu.clear();
  return toText(describe_runtime(runtime));
}

bool isOwnRuntime(const std::string& name) { return name == RuntimeIdentity().name; }

const PrecisionCandidate* chosenOf(const PrecisionRecommendation& choice) {
  const auto chosen = std::ranges::find_if(choice.candidates, &PrecisionCandidate::chosen);
  return chosen == choice.candidates.end() ? nullptr : &*chosen;
}

}  // namespace assay::gui
