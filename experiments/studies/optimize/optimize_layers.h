#pragma once

#include "engine/quantize/layer_problems.h"
#include "experiments/studies/optimize/optimize_input.h"

namespace assay {

/// The problems of a model's layers, in the order in which those run.
class LayerProblemSource {
 public:
  /// Reads the model and its samples, records them, and runs the one on the other. Throws
  /// InputError unless that gives a problem, and Cancelled.
  LayerProblemSource(const OptimizeOptions& options, Provenance& provenance,
                     const Monitor& monitor);

  int64_t count() const { return std::ssize(layers_); }
  /// Sentences on how the samples were prepared, and on the layers that give no problem.
  const std::vector<std::string>& notes() const { return notes_; }

  /// `thorough` is as for read_problem(). The result must not outlive this.
  PosedProblem pose(const OptimizeOptions& options, int64_t index, bool thorough,
                    const Monitor& monitor) const;

 private:
  std::vector<ProblemOfLayer> layers_;
  std::vector<std::string> notes_;
};

}  // namespace assay
