// Why a converted model is wrong, or slow. Losses and times are taken in the runtime that it will
// be deployed on (output_losses). The layers' errors need every tensor, and come from Assay's
// engine (matching, layer_errors).
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "assay/core/timing.h"
#include "assay/graph/plan.h"
#include "assay/precision/criteria.h"
#include "assay/skeleton/phase.h"
#include "assay/skeleton/sequence_options.h"
#include "engine/skeleton/image_feed.h"
#include "experiments/studies/precision/runtime_choice.h"
#include "experiments/studies/study.h"

namespace assay {

struct CompareOptions {
  RunOptions run{};
  std::filesystem::path model{};
  std::filesystem::path other{};
  std::filesystem::path samples{};
  RuntimeOptions runtime{kUsualRuntime};
  LossMetric metric = LossMetric::Auto;
  std::optional<double> max_loss{};
  ImageOptions images{};
  SequenceOptions sequences{};
};

struct ComparedOutput {
  std::string name{};
  double loss = 0;
  std::string judged_by{};
};

/// One tensor that both models have. Its losses are relative L2 errors.
struct ComparedLayer {
  NodeId id = 0;  ///< This and the next three are the original's.
  std::string name{};
  std::string op{};
  std::string tensor{};
  int64_t place = 0;    ///< Among these, in the order in which they are made.
  double own_loss = 0;  ///< When it is given the original's inputs to it.
  double accumulated_loss = 0;
};

/// All of the other model's kernels of one kind.
struct KernelKind {
  std::string kernel{};
  int64_t count = 0;
  double share = 0;  ///< Of all kernels' time.
  bool converts = false;

  bool multiplies_integers() const;
};

struct CompareResult {
  Provenance provenance{};
  RuntimeIdentity runtime{};
  int64_t samples = 0;
  double loss = 0;  ///< Of the worst output.
  /// The same in Assay's engine, whose sums never saturate.
  double exact_loss = 0;
  std::optional<double> max_loss{};
  std::vector<ComparedOutput> outputs{};
  std::vector<ComparedLayer> layers{};  ///< The largest own loss first.

  double speedup = 1;
  double speedup_noise = 0;
  double original_ms = 0;
  double other_ms = 0;
  std::vector<PhaseSpeed> phases{};
  std::vector<KernelKind> kernels{};  ///< The costliest first.
  /// The other's layers that are dequantised, and then run in floats.
  std::vector<std::string> unfused{};
  std::vector<std::string> notes{};

  /// The first layer at which the accumulated loss rises by much of its peak. Null if none does.
  const ComparedLayer* first_jump() const;
};

/// Throws InputError and Cancelled.
CompareResult run_compare(const CompareOptions& options, const Monitor& monitor = {});

void fields(OptionList& list, CompareOptions& options);
void fields(Fields& f, CompareResult& result);
void describe(Document& document, const CompareResult& result);

}  // namespace assay
