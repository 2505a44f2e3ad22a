#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "assay/cache/cache_limit.h"
#include "assay/core/monitor.h"
#include "assay/core/timing.h"
#include "assay/graph/graph.h"
#include "assay/kernels/convolution_algorithm.h"
#include "assay/skeleton/sequence_options.h"
#include "engine/skeleton/image_feed.h"
#include "experiments/studies/cache/cache_choice.h"
#include "experiments/studies/study.h"

namespace assay {

struct InferOptions {
  RunOptions run{};
  std::filesystem::path model{};
  std::filesystem::path samples{};
  std::filesystem::path plan{};  ///< A saved precision result; empty for fp32.
  ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::Auto;  ///< Any other overrides the plan's.
  int repeat = 1;
  /// An .npz file for each output by name, with a first axis that counts samples, or as "NAME/i"
  /// where its shape varies.
  std::filesystem::path outputs{};
  bool profile = false;  ///< Follows each timed run by one that times every kernel.
  ImageOptions images{};
  SequenceOptions sequences{};
  CacheChoice cache{};
};

/// What one of the file's nodes cost. One with no kernel of its own has no runs.
struct NodeProfile {
  NodeId id = 0;
  std::string name{};
  std::string op{};
  int64_t runs = 0;
  double time_ms = 0;              ///< The median over its runs.
  double share = 0;                ///< Of all kernels' time over all runs, from 0 to 1.
  std::optional<double> gflops{};  ///< At two operations to a MAC; empty for a node with no MACs.
  std::optional<NodeId> fused_into{};
};

struct ModelProfile {
  std::vector<NodeProfile> nodes;  ///< Indexed by NodeId.
  /// Copying outputs into the caller's row-major tensors, which is no node's work.
  NodeProfile output_copies;
};

struct InferResult {
  Provenance provenance;
  int64_t samples = 0;
  int64_t runs = 0;
  Timing time;  ///< Of one sample, warm, from inputs to outputs.
  CacheStatistics cache;
  std::optional<ModelProfile> profile;
  std::vector<std::string> notes;  ///< Sentences on how the samples and the model were prepared.
  std::vector<SamplePicture> pictures;  ///< Of the first samples, if they are images.
};

/// Throws InputError and Cancelled.
InferResult run_infer(const InferOptions& options, const Monitor& monitor = {});

void fields(OptionList& list, InferOptions& options);
void fields(Fields& f, InferResult& result);
void describe(Document& document, const InferResult& result);

}  // namespace assay
