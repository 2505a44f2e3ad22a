#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "assay/kernels/convolution_algorithm.h"
#include "assay/kernels/target.h"
#include "assay/schemes/scheme.h"
#include "experiments/schema/fields.h"
#include "experiments/schema/options.h"

namespace assay {

inline const auto& names_of(Isa /*value*/) { return kIsaNames; }
inline const auto& names_of(Scheme /*value*/) { return kSchemeNames; }
inline const auto& names_of(ConvolutionAlgorithm /*value*/) { return kConvolutionAlgorithmNames; }

/// Of the JSON that every study writes. Fields may be added without changing it.
inline constexpr int kResultVersion = 1;

/// The options that every study has.
struct RunOptions {
  int threads = 0;  ///< 0 means usable_cores().
  uint64_t seed = 1;
  std::optional<Isa> isa{};  ///< Empty means the best that the CPU has.
};

void fields(OptionList& list, RunOptions& options);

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

void fields(Fields& f, Provenance& provenance);

/// The fields that every result starts with: `version`, `study` and `provenance`. Reading throws
/// InputError for a result of another study.
void header_fields(Fields& f, std::string_view study, Provenance& provenance);

/// The CPU, the vector path and the threads.
std::string describe_machine(const Provenance& provenance);

/// The path and thread count that `options` stand for. Throws InputError for a path that this
/// CPU lacks.
Target target_of(const RunOptions& options);

/// The same, for compiling skeletons: its convolutions follow the user's tuning records.
Target tuned_target_of(const RunOptions& options);

/// Describes this build and machine. The study adds its options and inputs.
Provenance provenance_of(const RunOptions& options);

}  // namespace assay
