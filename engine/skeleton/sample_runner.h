#pragma once

#include <functional>
#include <span>

#include "assay/core/monitor.h"
#include "assay/skeleton/dynamic_skeleton.h"
#include "assay/skeleton/samples.h"

namespace assay {

/// Runs one plan over many samples. Threads share out the samples rather than each node's work,
/// which is quicker and gives the same results at any thread count. Random operators draw the same
/// numbers in every run.
class SampleRunner {
 public:
  /// Called from several threads at once, with the sample's index.
  using Visitor = std::function<void(size_t index, std::vector<Tensor> outputs)>;

  SampleRunner(const SkeletonCompiler& compiler, const Plan& plan, const Target& target);

  /// An InputError names the sample.
  void run(std::span<const Sample> samples, const Monitor& monitor, const Visitor& visit);

  /// Runs on the calling thread alone.
  std::vector<Tensor> run(std::span<const Tensor> inputs) { return skeletons_.run(inputs); }

 private:
  DynamicSkeleton<> skeletons_;
  int threads_;
};

/// At most `most` of the indices below `count`, at equal steps.
std::vector<size_t> evenly_spread(size_t count, size_t most);
/// The samples at those indices.
std::vector<Sample> spread_samples(std::span<const Sample> samples, size_t most);

}  // namespace assay
