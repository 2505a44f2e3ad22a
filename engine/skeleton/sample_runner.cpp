#include "engine/skeleton/sample_runner.h"

#include "engine/core/transformed.h"

namespace assay {
namespace {

CompileOptions options_for_one_sample(const Plan& plan, const Target& target) {
  CompileOptions options;
  options.target.isa = target.isa;
  options.target.threads = 1;
  options.target.noise_seed = target.noise_seed.value_or(0);
  options.plan = plan;
  return options;
}

}  // namespace

SampleRunner::SampleRunner(const SkeletonCompiler& compiler, const Plan& plan, const Target& target)
    // Each thread goes through its samples in order, so it needs only its latest shape.
    : skeletons_(2 * static_cast<size_t>(target.threads),
                 model_builder(compiler, options_for_one_sample(plan, target))),
      threads_(target.threads) {}

void SampleRunner::run(std::span<const Sample> samples, const Monitor& monitor,
                       const Visitor& visit) {
  parallel_for(std::ssize(samples), threads_, [&](int64_t index, int /*worker*/) {
    monitor.check();
    const std::vector<Tensor> inputs = samples[index].inputs();
    located_at(samples[index].origin, [&] { visit(index, skeletons_.run(inputs)); });
  });
}

std::vector<size_t> evenly_spread(size_t count, size_t most) {
  std::vector<size_t> indices(std::min(count, most));
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = i * count / indices.size();
  return indices;
}

std::vector<Sample> spread_samples(std::span<const Sample> samples, size_t most) {
  return transformed(evenly_spread(samples.size(), most), [&](size_t at) { return samples[at]; });
}

}  // namespace assay
