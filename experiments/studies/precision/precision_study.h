#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/graph/graph_summary.h"
#include "assay/precision/recommendation.h"
#include "assay/skeleton/image_feed.h"
#include "experiments/studies/provenance.h"

namespace assay {

struct PrecisionOptions {
  RunOptions run{};
  std::filesystem::path model{};
  std::filesystem::path samples{};        ///< Empty for seeded synthetic inputs.
  std::map<std::string, Shape> shapes{};  ///< Of synthetic inputs, for symbolic dimensions.
  PrecisionCriteria criteria{};
  LossMetric metric = LossMetric::L2;
  CostMeasure cost = CostMeasure::Time;
  std::vector<Scheme> schemes{};  ///< Those allowed; empty allows all.
  std::vector<SchemePin> pins{};
  ImageOptions images{};
};

/// Grows while the study runs: first the graph, then the front point by point, then the rest.
struct PrecisionResult {
  Provenance provenance;
  PrecisionCriteria criteria;
  LossMetric metric = LossMetric::L2;
  CostMeasure cost = CostMeasure::Time;
  GraphSummary graph;
  PrecisionReport report;
  bool finished = false;  ///< Until then, only `front` of the report is filled in.
};

/// The main job. `on_update` is called on the calling thread whenever the result has grown.
/// Throws InputError for bad input, and Cancelled.
PrecisionResult run_precision(const PrecisionOptions& options, const Monitor& monitor = {},
                              const std::function<void(const PrecisionResult&)>& on_update = {});

}  // namespace assay
