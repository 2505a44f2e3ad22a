#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "assay/kernels/target.h"
#include "experiments/studies/run_options.h"

namespace assay {

struct InputFile {
  std::string role;  ///< Such as "model" or "samples".
  std::string path;
  std::string hash;
};

/// Where a result came from.
struct Provenance {
  std::string assay_version;
  std::string cpu;
  std::string isa;
  int threads = 1;
  uint64_t seed = 0;
  std::map<std::string, std::string> options;  ///< By flag, without its dashes.
  std::vector<InputFile> inputs;
};

/// The path and thread count that `options` stand for. Throws InputError for a path that this
/// CPU lacks.
Target target_of(const RunOptions& options);

/// The same, for compiling skeletons: its convolutions follow the user's tuning records.
Target tuned_target_of(const RunOptions& options);

/// Describes this build and machine. The study adds its options and inputs.
Provenance provenance_of(const RunOptions& options);

}  // namespace assay
