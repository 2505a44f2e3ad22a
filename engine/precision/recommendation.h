#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/analysis/tensor_characteristics.h"
#include "assay/core/timing.h"
#include "assay/graph/plan.h"
#include "assay/precision/criteria.h"

namespace assay {

/// One way to run a node.
struct PrecisionCandidate {
  Scheme scheme = Scheme::Fp32;
  ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::Direct;
  std::optional<Timing> time;  ///< Inside the running model. Empty when the cost is bitops.
  double bitops = 0;
  double accuracy_loss = 0;  ///< At the model's outputs, with every other node in fp32.
  double speedup_ratio = 1;  ///< The cost of the node's best fp32 candidate over this one's.
  bool chosen = false;
  std::string verdict;  ///< Why it won or lost, in a few words.
};

/// The answer for one node. The figures are the chosen candidate's.
struct PrecisionRecommendation {
  Scheme scheme = Scheme::Fp32;
  double accuracy_loss = 0;
  double speedup_ratio = 1;
  double confidence = 1;  ///< From 0 to 1: falls with timing noise and spread between samples.
  std::string reasoning;
  /// Empty for a node with no choice to make: anything but a Conv, MatMul or Gemm with weights.
  std::vector<PrecisionCandidate> candidates;
  /// Of a layer's constant weights as they run, with any normalisation folded in.
  std::optional<TensorCharacteristics> weights{};
};

/// A whole plan's place on the chart of loss against speed-up.
struct PlanPoint {
  double loss = 0;     ///< Measured on the search samples.
  double speedup = 1;  ///< Over the best fp32 plan, in the chosen cost measure.
  double int8_mac_share = 0;
  std::vector<NodeId> int8_nodes;
  double speedup_noise = 0;  ///< Its standard error; 0 where nothing was timed.
};

/// How the chosen plan did.
struct PlanVerdict {
  /// On held-out samples; on the search samples when `held_out_samples` is 0.
  double loss = 0;
  double speedup = 1;
  double int8_mac_share = 0;
  bool meets_criteria = true;
  std::optional<Timing> time;  ///< Of one sample, inputs to outputs. Empty for bitops.
  std::optional<Timing> fp32_time;
  int search_samples = 0;
  int held_out_samples = 0;
  std::string finding;  ///< A few sentences for the user, with any caveat.
};

/// The outcome of a search.
struct PrecisionReport {
  std::map<NodeId, PrecisionRecommendation> nodes;  ///< Every node of the file.
  Plan plan;
  PlanVerdict verdict;
  PlanPoint chosen;
  PlanPoint fixed_rule;             ///< Every Conv, MatMul and Gemm with weights in int8.
  std::optional<PlanPoint> oracle;  ///< The best plan of all, where there are few enough to try.
  std::optional<double> regret;     ///< The chosen plan's cost over the oracle's.
  std::vector<PlanPoint> front;     ///< Plans for a range of budgets, least loss first.
  std::map<std::string, PrecisionProfile> operation_profiles;
};

}  // namespace assay
