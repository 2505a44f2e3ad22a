#include "experiments/studies/provenance.h"

#include "assay/core/version.h"
#include "assay/tuning/convolution_selector.h"
#include "experiments/document/format.h"

namespace assay {

void fields(OptionList& list, RunOptions& options) {
  constexpr int kMostThreads = 1024;
  list.add("threads", options.threads, "How many threads to use")
      .within(1, kMostThreads)
      .by_default("all cores, or a container's CPU quota");
  list.add("seed", options.seed, "Starts every random choice");
  list.add("isa", options.isa, "Force a vector path").by_default("the best that the CPU has");
}

void fields(Fields& f, Provenance& provenance) {
  f.add("assay_version", provenance.assay_version, "The release that made it");
  f.add("cpu", provenance.cpu, "The processor's name");
  f.add("isa", provenance.isa, "The vector path of Assay's kernels");
  f.add("threads", provenance.threads, "How many it ran on");
  f.add("seed", provenance.seed, "Of every random choice");
  f.add("options", provenance.options, "The options, by flag, as they are typed");
  f.add("inputs", provenance.inputs, "The files that it read", Required,
        [](Fields& g, InputFile& input) {
          g.add("role", input.role, "Such as `model` or `samples`");
          g.add("path", input.path, "As it was given");
          g.add("hash", input.hash, "Of its contents");
        });
}

void header_fields(Fields& f, std::string_view study, Provenance& provenance) {
  std::string stored(study);
  f.derived("version", [] { return kResultVersion; }, "Of the format");
  f.add("study", stored, "The command that made it");
  if (stored != study)
    refuse(R"(this is a result of "assay {}", not of "assay {}")", stored, study);
  f.add("provenance", provenance, "Where it came from");
}

std::string describe_machine(const Provenance& provenance) {
  return fmt::format("{}, {}, {}", provenance.cpu, provenance.isa,
                     plural(provenance.threads, "thread"));
}

Target target_of(const RunOptions& options) {
  Target target;
  if (options.isa) target.isa = *options.isa;
  if (options.threads > 0) target.threads = options.threads;
  target.noise_seed = options.seed;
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
