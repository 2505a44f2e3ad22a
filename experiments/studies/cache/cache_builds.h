#pragma once

#include "assay/skeleton/dynamic_skeleton.h"
#include "experiments/studies/cache/cache_dimensions.h"
#include "experiments/studies/cache/cache_replay.h"
#include "experiments/studies/cache/cache_study.h"

namespace assay {

/// Builds and runs a model for a trace's shapes, for as long as the options allow, and sets
/// `result.model` and any notes. Throws an InputError that names a request which it refuses.
ShapeCosts measure_shapes(const PreparedTrace& trace, const DimensionBinding& binding,
                          const SkeletonBuilder& builder, const CacheOptions& options,
                          CacheResult& result, const Monitor& monitor);

}  // namespace assay
