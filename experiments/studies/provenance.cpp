#include "experiments/studies/provenance.h"

#include "assay/core/version.h"
#include "assay/tuning/convolution_selector.h"

namespace assay {

Target target_of(const RunOptions& options) {
  Target target;
  if (options.isa) target.isa = *options.isa;
  if (options.threads > 0) target.threads = options.threads;
  require_supported(target.isa);
  return target;
}

Target tuned_target_of(const RunOptions& options) {
  Target target = target_of(options);
  target.chooser = std::make_shared<const ConvolutionSelector>(target);
  return target;
}

Provenance provenance_of(const RunOptions& options) {
  const Target target = target_of(options);
  Provenance provenance;
  provenance.assay_version = version();
  provenance.cpu = cpu_name();
  provenance.isa = kIsaNames.name(target.isa);
  provenance.threads = target.threads;
  provenance.seed = options.seed;
  return provenance;
}

}  // namespace assay
