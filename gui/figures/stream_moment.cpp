#include "gui/figures/stream_moment.h"

#include "gui/figures/figure_text.h"

namespace assay::gui {

std::span<const ProblemOutcome> StreamMoment::problems() const {
  if (!result) return {};
  return std::span(result->problems).first(std::min<size_t>(played, result->problems.size()));
}

const ProblemOutcome* StreamMoment::latest() const {
  return problems().empty() ? nullptr : &problems().back();
}

const ChoiceMap* StreamMoment::map() const {
  if (!result) return nullptr;
  const ChoiceMap* newest = nullptr;
  for (const ChoiceMap& map : result->maps) {
    if (map.problems_seen <= played) newest = &map;
  }
  return newest;
}

QString optimizerText(OptimizationAlgorithm algorithm) { return toText(title_of(algorithm)); }

QString optimizerTitle(OptimizationAlgorithm algorithm) {
  return capitalised(optimizerText(algorithm));
}

QString optimizerStyle(OptimizationAlgorithm algorithm) {
  return toText(kOptimizationAlgorithmNames.name(algorithm));
}

QString outcomeText(const RunSummary& run) {
  if (!run.converged()) return toText(kDiagnosisNames.name(run.diagnosis)).replace('-', ' ');
  return numberText(run.passes) + (run.passes == 1 ? " pass" : " passes");
}

}  // namespace assay::gui
