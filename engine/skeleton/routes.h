#pragma once

#include <map>
#include <span>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/skeleton/samples.h"
#include "assay/skeleton/skeleton.h"

namespace assay {

/// A set of layers that some samples reach. A model with branches may have several, and a decoder
/// has at least one for each phase.
struct Route {
  std::vector<Tensor> inputs;  ///< Of a typical sample that takes it, or else of the first.
  std::map<NodeId, NodeWork> layers;
  double share = 1;  ///< Of the runs. The shares of a model's routes add up to 1.
  Phase phase = Phase::Whole;
};

/// The first sample with no empty input, but a typical one before any other. If all have an empty
/// input, the first typical one, or else the first. There must be one.
const Sample& first_full_sample(std::span<const Sample> samples);

/// The first few routes that the samples take, and any later one with a layer that those lack.
/// Throws an InputError that names a sample which does not fit.
std::vector<Route> find_routes(const SkeletonCompiler& compiler, std::span<const Sample> samples,
                               const Target& target, const Monitor& monitor);

/// The layers of all routes, each with the MACs that it costs the average sample.
std::map<NodeId, NodeWork> average_work(std::span<const Route> routes);

}  // namespace assay
