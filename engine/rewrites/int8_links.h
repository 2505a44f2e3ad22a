#pragma once

#include "assay/graph/graph.h"
#include "assay/ops/program.h"

namespace assay {

/// Leaves an int8 layer's output in levels wherever only int8 layers read it, all with one scale.
/// Those would have rounded it alike, so no finite result changes. Returns how many it found.
int link_int8_layers(Program& program);

/// Where all of a layer's readers take just the levels to which it has rounded, it leaves its
/// results divided by their channels' factors, so that neither side spends a pass on them.
Graph with_shared_factors(Graph planned);

}  // namespace assay
