#pragma once

// The regression that refit.h solves directly, posed for the optimisers: a small part of it for
// each of a model's layers.

#include <span>
#include <string>
#include <vector>

#include "assay/optimize/problem.h"
#include "engine/quantize/refit.h"

namespace assay {

/// A problem has at most so many unknowns, so that all the optimisers solve it in a moment.
inline constexpr int64_t kMostProblemWeights = 128;

/// To find the change in one filter's first weights that best makes up for its inputs' rounding.
class LayerProblem {
 public:
  /// `patches` have a column for each of `weights`.
  LayerProblem(std::vector<double> weights, Patches patches, const Quantization& input);

  /// The data is the rounded patches, centred, and the targets are what rounding took from the
  /// sums. Both are in steps of the input.
  Problem pose() const;
  /// That problem's data.
  Tensor data() const;

  /// On the judging patches: the RMS error of the sums, over their own RMS.
  double error_before() const;
  /// The same once the weights have had this change, and the bias that goes with it.
  double error_after(std::span<const double> change) const;

 private:
  double judged_error(std::span<const double> change, double shift) const;

  std::vector<double> weights_;
  Patches patches_;
  Quantization input_;
};

struct ProblemOfLayer {
  NodeId node = 0;
  std::string name{};
  std::string obstacle{};  ///< Why it has no problem. Otherwise the rest are set.
  int64_t filter = 0;      ///< The output channel.
  std::optional<LayerProblem> problem{};
};

/// For each layer that the samples reach, in the order in which they run; or for those named
/// `only`, if that is not empty. Of a large model's samples it takes as many as a fixed amount of
/// arithmetic allows. Throws InputError and Cancelled.
std::vector<ProblemOfLayer> find_layer_problems(const Graph& file, std::span<const Sample> samples,
                                                const std::string& only, uint64_t seed,
                                                const Target& target, const Monitor& monitor);

}  // namespace assay
